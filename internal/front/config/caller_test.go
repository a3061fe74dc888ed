package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestACallersKeysStandInForFlagsVariablesAndTheFile(t *testing.T) {
	file := filepath.Join(newUser(t), "config.toml")
	write(t, file, `
concurrency = 4
env = ["A=1"]
isolation = ["landlock", "bash=none"]
allow-package = ["six"]
out = "out"
packages-as-of = 2025-01-31

[caller.own]
memory = "64MiB"
max_timeout = "5s"
env = { B = "2" }
mount = ["data:rw"]
allow-package = []
isolation = "container"
concurrency = 2
out = ""
packages_as_of = ""

[caller.plain]
isolation = { python = "container" }
`)
	t.Setenv("SANDPIT_MAX_TIMEOUT", "1m")
	server := load(t, "--config", file, "--memory", "2GiB")
	own, plain := server.Callers["own"], server.Callers["plain"]
	if own.Memory != 64<<20 || own.MaxTimeout != 5*time.Second || !slices.Equal(own.Env, []string{"B=2"}) ||
		own.Mounts[0].Path != filepath.Join(filepath.Dir(file), "data") || own.AllowPackages == nil || len(own.AllowPackages) > 0 ||
		own.Isolation != "container" || own.LanguageIsolation != nil || own.Concurrency != 2 ||
		own.OutDir != "" || !own.PackagesAsOf.IsZero() {
		t.Errorf("with keys of its own: %+v", own)
	}
	if plain.Memory != 2<<30 || plain.MaxTimeout != time.Minute || !slices.Equal(plain.Env, []string{"A=1"}) ||
		len(plain.LanguageIsolation) != 2 || plain.Concurrency != 0 || plain.OutDir == "" || !slices.Contains(plain.Hidden, file) {
		t.Errorf("with the server's keys: %+v", plain)
	}
	if server.Memory != 2<<30 || len(server.Mounts) > 0 || len(server.LanguageIsolation) != 1 {
		t.Errorf("the server's own: %+v", server)
	}
}

func TestAFaultInACallersTableNamesItsLine(t *testing.T) {
	file := filepath.Join(newUser(t), "config.toml")
	for table, want := range map[string]string{
		"[caller.a]\ndisk = '1GiB'\nmemroy = 1":              `line 3: caller.a.memroy: unknown key "memroy"; did you mean "memory"?`,
		"[caller.a]\n\nmemory = 'much'":                      `line 3: caller.a.memory: "much" is not a size`,
		"[caller.a]\ncache_dir = 'x'":                        "line 2: caller.a.cache_dir: this can only be set for the whole server",
		"[caller.a.language.x]\nname = 'X'":                  "line 1: caller.a.language: this can only be set for the whole server",
		"[caller.a]\nmax-timeout = '1s'\nmax_timeout = '1s'": "line 3: caller.a.max_timeout: max-timeout and max_timeout",
		"[caller.a]\nservices = ['x']":                       "line 2: caller.a.services: the file has no table [service.x]",
		"[caller.a.service.x]\nurl = 'http://a'":             "line 1: caller.a.service: expected a list of names",
		"[caller.a]\nservice = []\nservices = []":            "line 3: caller.a.services: service and services are the same key",
		"[caller.a]\nlanguages = []":                         "line 2: caller.a.languages: an empty list",
		"[caller.a.caller.b]":                                "line 1: caller.a.caller: unknown key",
		"[caller]\nmemory = '1GiB'":                          "line 2: caller.memory: expected a table",
		"\n[[caller]]":                                       "line 2: caller: expected a table",
	} {
		write(t, file, table)
		if _, err := parse(t, "--config", file).Load(); err == nil || !strings.HasPrefix(err.Error(), file+": "+want) {
			t.Errorf("%q gives %v, want %s", table, err, want)
		}
	}
}

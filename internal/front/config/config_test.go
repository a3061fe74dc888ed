package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// newUser gives the test an empty home and no SANDPIT_* policy.
func newUser(t *testing.T) (home string) {
	home = t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("SANDPIT_CONFIG", "")
	for _, s := range settings() {
		t.Setenv(s.variable(), "")
	}
	return home
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, args ...string) *Flags {
	t.Helper()
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags := AddFlags(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func load(t *testing.T, args ...string) sandpit.Policy {
	t.Helper()
	p, err := parse(t, args...).Load()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFirstReleaseFileLoadsHoweverItWasSaved(t *testing.T) {
	home := newUser(t)
	source, err := os.ReadFile("testdata/first-release.toml")
	if err != nil {
		t.Fatal(err)
	}
	// The keys of later releases go first, as the file ends in tables.
	source = append([]byte("audit-log = 'audit.jsonl'\nhost-packages = true\nno-run-install = true\npackages-as-of = 2025-01-31T12:00:00Z\n"), source...)
	source = append(source, "\n[service.api]\nurl = 'https://api.test/v1'\nheaders = { X-Key = '${HOME}' }\n"...)
	source = append([]byte("upload-quota = \"1GiB\"\nmax-uploads = 3\nupload-lifetime = \"2h\"\n"), source...)
	source = append(source, "\n[caller.ann]\n"...)
	crlf := strings.ReplaceAll(string(source), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	file := defaultFile()
	beside := func(name string) string { return filepath.Join(filepath.Dir(file), name) }
	want := sandpit.Policy{
		Isolation: "namespaces", LanguageIsolation: map[string]string{"applescript": "none"},
		Network: "none", AllowHosts: []string{"*.example.com", "api.example.org:8443"},
		Mounts: []sandpit.Mount{{Path: beside("data")}, {Path: filepath.Join(home, "Résumés, old"), Writable: true}},
		Env:    []string{"TZ=Europe/Paris", "LANG"},
		Memory: 2 << 30, Disk: 64 << 20, Processes: 100, CPUs: 1.5,
		Timeout: 45 * time.Second, MaxTimeout: time.Hour, BuildTimeout: 3 * time.Minute, InstallTimeout: 4 * time.Minute,
		Languages: []string{"python", "awk", "applescript"}, NoInstall: true, HostPackages: true,
		NoRunInstall: true, PackagesAsOf: time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC),
		AllowPackages: []string{"numpy"}, ImportHosts: []string{"modules.example.com"},
		Images: map[string]string{"python": "python:3.12-slim"}, ContainerRuntime: "runsc", GuestBinary: beside("bin/sandpit-linux"),
		Concurrency: 4, MaxSessions: 2, SessionIdle: 5 * time.Minute,
		UploadQuota: 1 << 30, MaxUploads: 3, UploadLifetime: 2 * time.Hour,
		CacheDir: beside("cache"), CacheSize: 1 << 30, DataDir: beside("toolchains"), OutDir: filepath.Join(home, "out"),
		Hidden:   []string{beside("data/private"), file},
		AuditLog: beside("audit.jsonl"),
		Services: map[string]sandpit.Service{"api": {URL: "https://api.test/v1", Headers: map[string]string{"X-Key": "${HOME}"}}},
	}
	for name, content := range map[string]string{"plain": string(source), "Notepad": "\ufeff" + crlf, "PowerShell": utf16} {
		write(t, file, content)
		got := load(t)
		table, err := toolchain.Load(got.LanguageTable)
		if err != nil || table.ForFile("a.awk") == nil {
			t.Errorf("%s: the language row did not load: %v", name, err)
		}
		for field, value := range reflect.ValueOf(got).Fields() {
			if value.IsZero() {
				t.Errorf("%s: no key sets Policy.%s", name, field.Name)
			}
		}
		got.LanguageTable = ""
		got.Callers = nil
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	newUser(t)
	write(t, defaultFile(), `
memory = "1GiB"
disk = "1GiB"
cache-size = "1GiB"
no-install = true
isolation = "landlock"
allow-host = ["file.example"]
languages = ["c"]
allow-package = []`)
	t.Setenv("SANDPIT_MEMORY", "2GiB")
	t.Setenv("SANDPIT_DISK", "2GiB")
	t.Setenv("SANDPIT_LANGUAGES", "python, go")
	t.Setenv("SANDPIT_ALLOW_HOST", "variable.example")
	got := load(t, "--memory", "3g", "--no-install=false", "--isolation", "R=none",
		"--allow-host", "a.example,b.example", "--allow-host", "c.example", "--env", "LIST=1,2")
	want := sandpit.Policy{
		Memory: 3 << 30, Disk: 2 << 30, CacheSize: 1 << 30,
		Isolation: "landlock", LanguageIsolation: map[string]string{"r": "none"},
		Languages: []string{"python", "go"}, AllowHosts: []string{"a.example", "b.example", "c.example"},
		Env: []string{"LIST=1,2"}, AllowPackages: []string{}, Hidden: []string{defaultFile()},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAllLiftsWhatTheFileNarrowed(t *testing.T) {
	newUser(t)
	write(t, defaultFile(), "languages = ['c']\ncpus = 1")
	if got := load(t, "--languages", "all", "--cpus", "all"); got.Languages != nil || got.CPUs != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestTheCurrentFolderSetsNoPolicy(t *testing.T) {
	newUser(t)
	t.Chdir(t.TempDir())
	for _, path := range []string{"config.toml", "sandpit.toml", "sandpit/config.toml", ".config/sandpit/config.toml"} {
		write(t, path, `network = "host"`)
	}
	for _, relative := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(relative, ".")
		if got := load(t).Network; got != "" {
			t.Errorf("with %s=. the network is %q", relative, got)
		}
	}
	if got := load(t, "--config", "config.toml").Network; got != "host" {
		t.Errorf("with --config the network is %q", got)
	}
}

func TestErrorsNameTheSourceAndTheFix(t *testing.T) {
	for _, test := range []struct{ file, variable, flag, want string }{
		{file: `mounts = ["/data"]`, want: `config.toml: unknown key "mounts"; did you mean "mount"?`},
		{file: "[policy]\nnetwork = 'host'", want: `unknown key "policy"`},
		{file: "\nmemory = 2GiB", want: "line 2"},
		{file: `mount = ["C:\Users\ada"]`, want: "single quotes"},
		{file: `memory = 512`, want: `memory: "512" needs a unit, such as 512MiB`},
		{file: `network = ["host"]`, want: "network: expected one string"},
		{file: "[[mount]]\npath = '/data'", want: "mount: expected a list of strings"},
		{file: "[mount]\npath = '/data'", want: "mount: expected a list of strings"},
		{file: "max-timeout = '1m'\nmax_timeout = '2m'", want: "the same key"},
		{variable: "30", want: `SANDPIT_TIMEOUT: "30" is not a duration with a unit`},
		{flag: "--network=on", want: `--network: "on" is not one of none, public, host`},
		{flag: "--isolation=python=off", want: `"off" is not one of`},
		{flag: "--cpus=NaN", want: "not a number of cores"},
		{flag: "--processes=-1", want: "not a count"},
		{flag: "--mount=:rw", want: "the path is empty"},
		{flag: "--image=python", want: "not LANG=REF"},
		{flag: "--config=/no/such/file.toml", want: filepath.FromSlash("/no/such/file.toml")},
	} {
		newUser(t)
		write(t, defaultFile(), test.file)
		t.Setenv("SANDPIT_TIMEOUT", test.variable)
		if _, err := parse(t, strings.Fields(test.flag)...).Load(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestArgsMeanTheSameInAnotherFolder(t *testing.T) {
	newUser(t)
	t.Chdir(t.TempDir())
	write(t, "policy.toml", "processes = 9")
	given := []string{"--config", "policy.toml", "--mount", "data:rw", "--mount", "~/x", "--mount", "a:b:copy", "--out", "out", "--no-install", "--memory", "2g"}
	want := load(t, given...)
	args, err := parse(t, given...).Args()
	if err != nil || !slices.Contains(args, "--no-install") {
		t.Fatalf("args %q, error %v", args, err)
	}
	t.Chdir(t.TempDir())
	if diff := cmp.Diff(want, load(t, args...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range settings() {
		if row := "| `" + strings.TrimSpace("--"+s.name+" "+s.value) + "`"; !strings.Contains(string(manual), row) {
			t.Errorf("docs/configuration.md has no row %s", row)
		}
	}
}

func TestADateIncludesItsWholeDayInUTC(t *testing.T) {
	for value, want := range map[string]string{
		`2025-01-31`: "2025-01-31T23:59:59.999999999Z", `"2025-01-31"`: "2025-01-31T23:59:59.999999999Z",
		`2025-01-31T12:00:00+02:00`: "2025-01-31T10:00:00Z",
		`2025-01-31T12:00:00`:       "is not a date", `"7 days"`: "is not a date", `"2025-02-30"`: "is not a date",
	} {
		p := Loaded{source: "packages-as-of = " + value}
		err := p.decodeFile()
		if got := p.PackagesAsOf.UTC().Format(time.RFC3339Nano); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s, %v; want %s", value, got, err, want)
		}
	}
}

func TestGivenSettingsBeatFlagsAndStayWhole(t *testing.T) {
	newUser(t)
	flags := parse(t, "--memory", "1GiB", "--processes", "7", "--allow-package", "numpy")
	p, err := flags.LoadWith(map[string][]string{"memory": {"2GiB"}, "allow-package": {}, "allow-host": {"a, b"}})
	want := sandpit.Policy{Memory: 2 << 30, Processes: 7, AllowPackages: []string{}, AllowHosts: []string{"a, b"}}
	if diff := cmp.Diff(want, p); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for name, want := range map[string]string{"memory": "memory: expected one value", "listen": "listen: there is no such setting"} {
		if _, err := flags.LoadWith(map[string][]string{name: {}}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

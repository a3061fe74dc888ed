//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

var clients = []string{"claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini"}

type entry struct {
	Command string
	Args    []string
	Env     map[string]string
	EnvVars []string `toml:"env_vars"`
}

// A shell is where a user runs "sandpit config".
type shell struct {
	home, dir string
	variables map[string]string
}

func newShell(t *testing.T, variables map[string]string, files map[string]string) shell {
	s := shell{t.TempDir(), t.TempDir(), variables}
	variables["SANDPIT_CACHE_DIR"], variables["SANDPIT_ISOLATION"] = sandpittest.CacheDir(), sandpittest.Isolation()
	for name, content := range files {
		path := filepath.Join(s.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s shell) environ(variables map[string]string) []string {
	env := []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")}
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// config returns the entry and the advice. No secret of these tests, each of which has "s3cret" in it, may be in either.
func (s shell) config(t *testing.T, client string, flags ...string) (entry, string) {
	t.Helper()
	var advice bytes.Buffer
	cmd := command(t, sandpittest.Binary(t), append([]string{"config", client}, flags...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.environ(s.variables), &advice
	text, err := cmd.Output()
	if all := string(text) + advice.String(); err != nil || strings.Contains(all, "s3cret") {
		t.Fatalf("%s: error %v:\n%s", client, err, all)
	}
	var settings map[string]map[string]entry
	decode := json.Unmarshal
	if client == "codex" {
		decode = toml.Unmarshal
	}
	if err := decode(text, &settings); err != nil || len(settings) != 1 {
		t.Fatalf("%s: error %v:\n%s", client, err, text)
	}
	var e entry
	for _, servers := range settings {
		e = servers["sandpit"]
	}
	return e, advice.String()
}

// runCode starts the entry as a client does that has these variables and passes on none by itself.
func (s shell) runCode(t *testing.T, client string, e entry, has map[string]string, arguments string) string {
	t.Helper()
	passed := map[string]string{}
	for _, name := range e.EnvVars {
		passed[name] = has[name]
	}
	for name, value := range e.Env {
		switch {
		case value == "${env:"+name+"}" && slices.Contains([]string{"cursor", "vscode"}, client):
			value = has[name]
		case value == "${"+name+"}" && slices.Contains([]string{"claude-code", "gemini"}, client) && has[name] != "":
			value = has[name]
		}
		passed[name] = value
	}
	cmd := command(t, e.Command, e.Args...)
	cmd.Dir, cmd.Env = "/", s.environ(passed)
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_code","arguments":` + arguments + "}}\n")
	replies, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", client, err)
	}
	return string(replies)
}

func TestAnEntryHasTheShellsPolicy(t *testing.T) {
	t.Parallel()
	s := newShell(t, map[string]string{
		"SANDPIT_NO_INSTALL": "1", "SANDPIT_LANGUAGES": "bash", "SANDPIT_ENV": "ONE=s3cret-1,TWO", "TWO": "s3cret-2",
		"SANDPIT_TOKEN": "s3cret", "SANDPIT_HIDE": "private", "PIP_CONSTRAINT": "pins.txt",
	}, map[string]string{"xdg/sandpit/config.toml": `max-timeout = "77s"`, "private": "", "pins.txt": ""})
	s.variables["XDG_CONFIG_HOME"] = filepath.Join(s.dir, "xdg")
	for _, client := range clients {
		e, advice := s.config(t, client)
		wantAll(t, advice, "SANDPIT_ENV, TWO")
		for _, name := range []string{"SANDPIT_HIDE", "PIP_CONSTRAINT"} {
			if !filepath.IsAbs(e.Env[name]) {
				t.Errorf("%s: %s is %q", client, name, e.Env[name])
			}
		}
		if e.Env["SANDPIT_NO_INSTALL"] != "1" {
			t.Errorf("%s may install: %+v", client, e)
		}
		replies := s.runCode(t, client, e, s.variables, `{"language":"bash","code":"echo $ONE $TWO","timeout_ms":100000}`)
		if wantAll(t, replies, "lowered to 77000"); client != "claude-desktop" {
			wantAll(t, replies, "s3cret-1 s3cret-2")
		}
	}
}

func TestAnEntryKeepsAPrivateIndexWithOrWithoutItsPassword(t *testing.T) {
	t.Parallel()
	var password atomic.Value
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, sent, _ := r.BasicAuth()
		password.Store(sent)
		http.NotFound(w, r)
	}))
	defer index.Close()
	address := strings.Replace(index.URL, "//", "//ann:s3cret@", 1) + "/simple"
	s := newShell(t, map[string]string{"PIP_INDEX_URL": address, "SANDPIT_LANGUAGES": "python"}, nil)
	for _, test := range []struct {
		client string
		has    map[string]string
		want   string
	}{
		{"codex", s.variables, "s3cret"},
		{"claude-desktop", s.variables, ""},
		{"claude-code", nil, ""},
		{"cursor", nil, ""},
	} {
		e, _ := s.config(t, test.client)
		if !strings.Contains(strings.Join(e.Args, " ")+e.Env["PIP_INDEX_URL"], index.URL) {
			t.Fatalf("%s would ask the public index: %+v", test.client, e)
		}
		password.Store("no request")
		replies := s.runCode(t, test.client, e, test.has, `{"language":"python","code":"1","dependencies":["only-in-house"]}`)
		if got := password.Load(); got != test.want {
			t.Errorf("%s: the index got %q, want %q\n%s", test.client, got, test.want, replies)
		}
	}
}

func TestAnEntryHoldsNoSecret(t *testing.T) {
	t.Parallel()
	s := newShell(t, map[string]string{
		"HTTPS_PROXY": "ann:s3cret@127.0.0.1:1", "GOPROXY": "https://a.test,https://ann:s3cret@b.test",
		"UV_INDEX_CORP_PASSWORD": "s3cret", "CARGO_REGISTRIES_CORP_TOKEN": "s3cret", "DENO_AUTH_TOKENS": "s3cret@a.test",
		"npm_config_//a.test/:_authToken": "s3cret", "npm_config_@auth0:registry": "https://a.test/", "DATABASE": "s3cret",
	}, nil)
	for _, client := range clients {
		e, advice := s.config(t, client, "--env", "DATABASE=s3cret", "--env", "API_KEY=s3cret", "--env", "TZ=Asia/Tokyo")
		wantAll(t, advice, "HTTPS_PROXY", "GOPROXY", "_PASSWORD", "CORP_TOKEN", "DENO_AUTH", "_authToken", "DATABASE", "API_KEY")
		wantAll(t, strings.Join(e.Args, " "), "--env DATABASE --env API_KEY= --env TZ=Asia/Tokyo")
		wantAll(t, e.Env["npm_config_@auth0:registry"], "https://a.test/")
	}
}

func wantAll(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Fatalf("%q is not in:\n%s", part, output)
		}
	}
}

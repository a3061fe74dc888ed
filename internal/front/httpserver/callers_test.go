//go:build linux

package httpserver_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/compat"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// A team is a server's folder, with its config file and tokens. In the file's text, DIR stands for that folder.
type team struct {
	*server
	t   *testing.T
	dir string
}

func newTeam(t *testing.T, folders ...string) *team {
	dir, err := os.MkdirTemp("", "team")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	for _, folder := range append(folders, ".") {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			t.Fatal(err)
		}
		// A root server's programs run as another user.
		if err := os.Chmod(filepath.Join(dir, folder), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return &team{t: t, dir: dir}
}

func (m *team) path(name string) string   { return filepath.Join(m.dir, name) }
func (m *team) expand(text string) string { return strings.ReplaceAll(text, "DIR", m.dir) }

// configure gives each name a token that is the name itself.
func (m *team) configure(file string, names ...string) {
	var tokens strings.Builder
	for _, name := range names {
		fmt.Fprintln(&tokens, name, name)
	}
	write(m.t, m.path("config.toml"), m.expand(file))
	write(m.t, m.path("tokens"), tokens.String())
}

func (m *team) options() (sandpit.Policy, httpserver.Options) {
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	err := set.Parse([]string{
		"--config", m.path("config.toml"), "--isolation", sandpittest.Isolation(), "--cache-dir", sandpittest.CacheDir(),
	})
	if err != nil {
		m.t.Fatal(err)
	}
	policy, _ := flags.Load() // The server reports the error.
	return policy, httpserver.Options{TokenFile: m.path("tokens"), Config: flags.Read}
}

func (m *team) start(file string, names ...string) *team {
	m.configure(file, names...)
	policy, options := m.options()
	m.server = start(m.t, policy, options)
	return m
}

func (m *team) reload(file string, names ...string) {
	m.t.Helper()
	m.configure(file, names...)
	if err := m.Reload(); err != nil {
		m.t.Fatal(err)
	}
}

func as(name string) string { return "Authorization: Bearer " + name }

// prints runs Bash as a caller, and compares all of its output.
func (m *team) prints(name, code, want string) {
	m.t.Helper()
	r := m.do("POST", "/v1/run", bash(m.expand(code)), as(name))
	if got := strings.TrimSpace(r.text("stdout")); r.code != 200 || got != m.expand(want) {
		m.t.Errorf("%s: %s printed %q, want %q: %s", name, code, got, want, r.body)
	}
}

// lastRun is the log's line for the latest call.
func (m *team) lastRun() string {
	log := m.logged()
	line, _, _ := strings.Cut(log[strings.LastIndex(log, `"msg":"run"`):], "\n")
	return line
}

func (m *team) awaitWarm(name string) {
	m.t.Helper()
	m.await(name+"'s warm sandbox", func() bool {
		m.prints(name, ":", "")
		return strings.Contains(m.lastRun(), `"pool":"hit"`)
	})
}

func TestEachCallerHasItsOwnPolicy(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer site.Close()
	m := newTeam(t, "ann-data", "bob-data", "all/out").start(`
env = ["WHO=everyone"]
service.one.url = "`+site.URL+`"
service.two.url = "`+site.URL+`"
[caller.ann]
mount = ["ann-data", "all"]
env = ["SECRET=ann's"]
services = ["one"]
allow-host = ["`+site.Listener.Addr().String()+`"]
[caller.bob]
mount = ["bob-data"]
languages = ["bash"]
memory = "64MiB"
max_sessions = 1
services = []
upload-quota = "1KiB"
out = "all/out"
[caller.root]
mount = ["."]
`, "ann", "bob", "eve", "root")
	write(t, m.path("ann-data/file"), "ann's file")
	write(t, m.path("all/file"), "shown")

	t.Run("mounts, variables and network", func(t *testing.T) {
		probe := `cat DIR/ann-data/file; echo "|$SECRET|$WHO|"; curl -s ` + site.URL
		m.prints("ann", probe, "ann's file|ann's||\nreached")
		m.prints("bob", probe, "||everyone|")
		m.prints("eve", probe, "||everyone|")
	})
	t.Run("services", func(t *testing.T) {
		const probe = `echo "one: $(curl -s "$ONE_URL"), two: $(curl -s "$TWO_URL")"`
		m.prints("ann", probe, "one: reached, two:")
		m.prints("bob", probe, "one: , two:")
		m.prints("eve", probe, "one: reached, two: reached")
	})
	t.Run("uploads", func(t *testing.T) {
		m.expect(413, "", "POST", "/v1/uploads", strings.Repeat("x", 2<<10), as("bob"))
		if r := m.do("POST", "/v1/uploads", strings.Repeat("x", 2<<10), as("eve")); r.text("upload") == "" {
			t.Error(r.body)
		}
	})
	t.Run("languages and limits", func(t *testing.T) {
		m.expect(400, "not offered", "POST", "/v1/run", object{"language": "python", "code": "1"}, as("bob"))
		m.expect(400, "not offered", "POST", "/v1/test", object{"language": "python", "code": "1", "test_code": "1"}, as("bob"))
		m.expect(200, "--languages leaves it out", "GET", "/v1/languages", nil, as("bob"))
		greedy := object{"language": "bash", "code": ":", "memory_mb": 100, "session": "new"}
		m.expect(200, "memory_mb was lowered to 64", "POST", "/v1/run", greedy, as("bob"))
		m.expect(429, "1 sessions are open", "POST", "/v1/run", greedy, as("bob"))
		for range 2 {
			if r := m.expect(200, `"ok"`, "POST", "/v1/run", greedy, as("eve")); strings.Contains(r.body, "lowered") {
				t.Error(r.body)
			}
		}
	})
	t.Run("saved files and the config file stay hidden", func(t *testing.T) {
		m.prints("bob", "echo private > made.txt", "")
		if saved, err := os.ReadFile(m.path("all/out/bob/made.txt")); string(saved) != "private\n" {
			t.Errorf("saved %q, %v", saved, err)
		}
		m.prints("ann", "cat DIR/all/file DIR/all/out/bob/made.txt", "shown")
		m.prints("root", "cat DIR/all/file DIR/all/out/bob/made.txt DIR/config.toml", "shown")
	})
	t.Run("MCP describes and obeys the caller's policy", func(t *testing.T) {
		initialize := object{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": object{
			"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"},
		}}
		for _, request := range []object{initialize, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}} {
			for name, other := range map[string]string{"ann": "bob", "bob": "ann"} {
				if r := m.expect(200, name+"-data", "POST", "/mcp", request, as(name)); strings.Contains(r.body, other+"-data") {
					t.Errorf("%s is told of %s's mount: %s", name, other, r.body)
				}
			}
		}
		call := toolCall("run_code", bash(`echo "[$SECRET]"`))
		m.expect(200, "[ann's]", "POST", "/mcp", call, as("ann"))
		m.expect(200, "[]", "POST", "/mcp", call, as("bob"))
	})
}

func TestAReplacedToolObeysTheCallersPolicy(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.configure("[caller.ann]\nenv = ['WHO=ann']", "ann", "bob")
	surface, err := compat.Lookup(compat.CodeRunner)
	if err != nil {
		t.Fatal(err)
	}
	policy, options := m.options()
	options.MCP = surface.Server
	s := start(t, policy, options)
	call := toolCall("run-code", object{"languageId": "shellscript", "code": `echo "[$WHO]"`})
	s.expect(200, "[ann]", "POST", "/mcp", call, as("ann"))
	s.expect(200, "[]", "POST", "/mcp", call, as("bob"))
}

func TestACallerSeesOnlyThePackagesThatItsRulesAllow(t *testing.T) {
	t.Parallel()
	const file = `
[caller.ann]
allow-package = ["six"]
[caller.twin]
allow-package = ["six"]
no-install = true
[caller.none]
allow-package = []
[caller.frozen]
allow-package = ["six", "nothing-else"]
no-install = true
`
	names := []string{"ann", "twin", "none", "frozen", "eve"}
	m := newTeam(t).start(file, names...)
	locate := object{"language": "python", "code": "import os, six; print(os.path.realpath(six.__file__))"}
	where := func(name string) string {
		return strings.TrimSpace(m.expect(200, "six.py", "POST", "/v1/run", locate, as(name)).text("stdout"))
	}
	anns, eves := where("ann"), where("eve")
	look := fmt.Sprintf(`for f in %s %s; do
		if head -c1 $f >/dev/null; then echo reads; elif ls ${f%%%%/env-*} | grep -q .; then echo lists; else echo no; fi
	done`, anns, eves)
	for name, want := range map[string]string{"ann": "reads\nno", "twin": "reads\nno", "eve": "no\nreads", "none": "no\nno"} {
		m.prints(name, look, want)
	}
	where("twin")
	m.expect(400, "not among those", "POST", "/v1/run", locate, as("none"))
	m.expect(200, "install_error", "POST", "/v1/run", locate, as("frozen"))

	m.reload("allow-package = ['idna']\n"+strings.Replace(file, `["six"]`, "[]", 1), names...)
	for name, want := range map[string]string{"ann": "no\nno", "twin": "reads\nno", "eve": "no\nno"} {
		m.prints(name, look, want)
	}
}

func TestACallerCannotRedirectAnothersFolders(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "all", "all/bob", "host").start(
		"[caller.ann]\nmount = ['all:rw']\n[caller.bob]\nmount = ['all/bob']", "ann", "bob")
	write(t, m.path("all/bob/file"), "bob's")
	write(t, m.path("host/file"), "the host's")
	if sandpittest.Isolation() == "container" {
		m.expect(503, "lies in another caller's writable mount", "POST", "/v1/run", bash(":"), as("bob"))
	} else {
		m.prints("bob", "cat DIR/all/bob/file", "bob's")
	}
	m.prints("ann", "cd DIR/all && mv bob old && ln -s DIR/host bob && echo swapped", "swapped")
	r := m.do("POST", "/v1/run", bash(m.expand("cat DIR/all/bob/file")), as("bob"))
	if !strings.Contains(r.text("error"), "is a link inside a writable mount") || r.text("stdout") != "" {
		t.Errorf("got %s", r.body)
	}
}

func TestACallerCannotPlantAToolchain(t *testing.T) {
	m := newTeam(t, "bin")
	t.Setenv("PATH", m.path("bin")+":"+os.Getenv("PATH"))
	const row = "[language.planted]\nname = 'Planted'\nextensions = ['.planted']\ntools = ['planted']\nrun = ['{planted}']\n"
	if err := os.WriteFile(m.path("bin/planted"), []byte("#!/bin/sh\necho planted 1.0\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	m.start(row, "ann", "bob")
	program := object{"language": "planted", "code": "x"}
	m.expect(200, "planted 1.0", "POST", "/v1/run", program, as("bob"))
	m.reload(row+"[caller.ann]\nmount = ['bin:rw']", "ann", "bob")
	m.expect(503, "planted is not installed", "POST", "/v1/run", program, as("bob"))

	policy, _ := m.options()
	if sandpittest.Has(t, sandpittest.Runner(t, policy), "planted") {
		t.Error("another command with the same file trusts the caller's folder")
	}
}

func TestACallerHoldsOnlyItsShareOfTheSlots(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "gate").start("concurrency = 2\nmount = ['gate:rw']\n[caller.ann]\nconcurrency = 1", "ann", "bob")
	const calls = 3
	done := make(chan struct{})
	for range calls {
		go func() {
			defer func() { done <- struct{}{} }()
			m.prints("ann", "cd DIR/gate; mkdir mine || echo shared; until [ -e open ]; do sleep 0.05; done; rmdir mine", "")
		}()
	}
	m.awaitOpen(calls)
	m.await("ann's first call", func() bool { _, err := os.Stat(m.path("gate/mine")); return err == nil })
	m.prints("bob", "touch DIR/gate/open; echo through", "through")
	for range calls {
		<-done
	}
}

func TestAReloadEndsOnlyWhatItsChangesForbid(t *testing.T) {
	t.Parallel()
	const bobs = "[caller.bob]\nenv = ['WHO=bob']\n"
	m := newTeam(t, "data").start(bobs+"[caller.ann]\nmount = ['data']", "ann", "bob", "eve")
	write(t, m.path("data/file"), "data")
	cells := map[string]object{}
	for _, name := range []string{"ann", "bob", "eve"} {
		first := object{"language": "bash", "code": "kept=yes", "session": "new"}
		id := m.expect(200, `"ok"`, "POST", "/v1/run", first, as(name)).text("session")
		cells[name] = object{"language": "bash", "code": "echo kept=$kept", "session": id}
		m.awaitWarm(name)
	}
	m.prints("ann", "cat DIR/data/file", "data")

	m.reload("cache-size = '11GiB'\n"+bobs+"timeout = '1m'\n[caller.ann]\n[caller.new]\nout = 'out'", "ann", "bob", "eve", "new")
	m.prints("ann", "cat DIR/data/file", "")
	m.expect(404, "has ended", "POST", "/v1/run", cells["ann"], as("ann"))
	m.expect(200, "kept=yes", "POST", "/v1/run", cells["bob"], as("bob"))
	m.expect(200, "kept=yes", "POST", "/v1/run", cells["eve"], as("eve"))
	if !strings.Contains(m.logged(), `only after a restart","keys":["cache-size"]`) {
		t.Errorf("the log is %s", m.logged())
	}

	m.reload("[caller.eve]\nno-run-install = true\n"+bobs, "bob", "eve")
	m.expect(404, "has ended", "POST", "/v1/run", cells["eve"], as("eve"))
	m.expect(200, "kept=yes", "POST", "/v1/run", cells["bob"], as("bob"))
}

func TestARemovedTokensProgramsEnd(t *testing.T) {
	t.Parallel()
	const file = "timeout = '5m'\nmount = ['all:rw']\nout = 'all/out'\n"
	m := newTeam(t, "all/out").start(file, "ann", "bob")
	ids := map[string]string{}
	for _, name := range []string{"ann", "bob"} {
		m.expect(200, `"ok"`, "POST", "/v1/run", with(bash(":"), object{"session": "new"}), as(name))
		ids[name] = "/v1/runs/" + m.do("POST", "/v1/run", with(bash("sleep 1000"), object{"wait_ms": 1}), as(name)).text("id")
	}
	m.reload(file, "bob")
	// The first table changes nothing for those without one.
	m.reload(file+"[caller.ann]\ntimeout = '1m'", "ann", "bob")
	m.expect(400, "token was removed", "GET", ids["ann"]+"?wait_ms=600000", nil, as("ann"))
	m.expect(200, "[]", "GET", "/v1/sessions", nil, as("ann"))
	m.expect(200, "age_ms", "GET", "/v1/sessions", nil, as("bob"))
	m.expect(200, "stopped on request", "DELETE", ids["bob"], nil, as("bob"))
}

func TestAMountThatWouldHarmOtherCallersIsAnError(t *testing.T) {
	t.Parallel()
	m := newTeam(t).start("", "ann", "bob")
	for mount, want := range map[string]string{
		"/": "whole file system", "/:rw": "could come to change", "/proc": "control of the host", "DIR:rw": "could come to change",
	} {
		m.configure("[caller.ann]\nmount = ['"+mount+"']", "ann", "bob")
		if err := m.Reload(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", mount, err, want)
		}
	}
	m.prints("bob", "echo served", "served")
}

func TestAFaultInThePoliciesStopsAStartAndChangesNothingLater(t *testing.T) {
	t.Parallel()
	const good = "[caller.ann]\nenv = ['WHO=ann']\n"
	m := newTeam(t).start(good, "ann", "bob")
	for rest, want := range map[string]string{
		"memroy = 1":                         "line 3: caller.ann.memroy: unknown key",
		"\nlanguages = ['cobolt']":           "line 4: caller.ann.languages: ",
		"disk = '1GiB'\nmount = ['missing']": "line 4: caller.ann.mount: cannot mount",
		"allow-host = ['a b']":               "line 3: caller.ann.allow-host: ",
		"isolation = 'python=none'":          "line 3: caller.ann.isolation: isolation none would let",
		"network = 'host'\nallow-host = 'a'": "line 1: caller.ann: --allow-host cannot narrow",
		"[caller.ghost]\nnetwork = 'public'": "line 3: caller.ghost: no token has this name",
		"[caller.'']\nnetwork = 'public'":    `line 3: caller."": no token has this name`,
	} {
		m.configure("[caller.ann]\nenv = ['WHO=changed']\n"+rest, "ann", "new")
		policy, options := m.options()
		options.Runner, options.Listen = sandpittest.Runner(t, policy), "127.0.0.1:0"
		_, atStart := httpserver.New(options)
		for _, err := range []error{atStart, m.Reload()} {
			if err == nil || !strings.HasPrefix(err.Error(), m.path("config.toml")+": "+want) {
				t.Errorf("%q gives %v, want %s", rest, err, want)
			}
		}
	}
	m.configure(good)
	write(t, m.path("tokens"), "anne ann")
	if err := m.Reload(); err == nil || !strings.Contains(err.Error(), `its token is now named "anne"`) {
		t.Errorf("a renamed token gives %v", err)
	}
	m.prints("ann", "echo $WHO", "ann")
	m.prints("bob", "echo in", "in")
	m.expect(401, "", "POST", "/v1/run", bash(":"), as("new"))

	for range 2 {
		m.reload(good)
		m.expect(401, "", "POST", "/v1/run", bash(":"), as("ann"))
	}
	if !strings.Contains(m.logged(), "these callers have no token now") {
		t.Errorf("the log is %s", m.logged())
	}
}

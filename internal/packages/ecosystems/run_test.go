package ecosystems_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func noted(t *testing.T, result *sandpit.Result, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(result.Notes, "\n"), phrase) {
		t.Fatalf("want a note with %q, got %s", phrase, encode(result))
	}
}

func fetched(t *testing.T, result *sandpit.Result, want ...string) {
	t.Helper()
	if !slices.Equal(result.Installed, want) {
		t.Fatalf("want %q to be fetched, got %s", want, encode(result))
	}
}

func TestPipInstallsIntoOneRunOrSession(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§dep")
	x.wheel("§dep", "2.0")
	audit := filepath.Join(t.TempDir(), "audit")
	runner := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("§")}, AuditLog: audit})
	const version = "import importlib.util as u; print(u.find_spec('§dep') is not None)"

	first := x.run(runner, "bash", "pip install -q §", in("new"))
	fetched(t, first, "§==1.0", "§dep==2.0")
	prints(t, x.run(runner, "python", "import §dep; print(§dep.VERSION)", in(first.Session)), "2.0")
	prints(t, x.run(runner, "python", version), "False")

	const fromPython = "import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'pip', 'install', '-q', '§'], check=True)\n"
	prints(t, x.run(runner, "python", fromPython+version), "True")

	// The audit log has what pip fetched, twice, and what is declared, both when it is new and when it is cached.
	for range 2 {
		prints(t, x.run(runner, "python", version, with("§")), "True")
	}
	if log, err := os.ReadFile(audit); strings.Count(string(log), x.name(`"packages":["§==1.0","§dep==2.0"]`)) != 4 {
		t.Errorf("the audit log is %s, %v", log, err)
	}
}

func TestNpmWritesALockFileThatNamesNoMirrorAndInstallsItFromTheCache(t *testing.T) {
	need(t, "npm")
	x, _ := npmIndexes(t)
	x.npm("§", "1.0.0", object{"dependencies": object{"§-dep": "^2"}}, nil)
	x.npm("§-dep", "2.0.0", nil, nil)
	// With a list, the dependency is asked for before anything says that it is one.
	runner := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("npm:§")}})
	first := x.run(runner, "bash", "npm install --silent § && tar -c package.json package-lock.json | base64")
	fetched(t, first, "§-dep@2.0.0", "§@1.0.0")

	again := x.run(runner, "bash", `base64 -d | tar -x; grep -c 127.0.0.1 package-lock.json
		sed -i /resolved/d package-lock.json; npm ci --silent && node -p "require('§-dep')"`, func(r *sandpit.Request) { r.Stdin = first.Stdout })
	prints(t, again, "0\n2.0.0")
	if n := x.count("/tarballs/"); n != 2 {
		t.Errorf("two tarballs took %d downloads", n)
	}
}

func TestGoFetchesOnlyFromListedHosts(t *testing.T) {
	private, public, _ := golangStart(t, ",")
	public.golangModule("modules.test/§", "lib/", "public", 200)
	const script = "go mod init x 2>/dev/null; go get modules.test/§@v1.0.0 && go list -m modules.test/§"

	noted(t, private.run(sandpittest.Runner(t, sandpit.Policy{}), "bash", script), "--import-host modules.test")
	if n := private.count("") + public.count(""); n != 0 {
		t.Fatalf("the proxies were asked %d times", n)
	}
	result := private.run(sandpittest.Runner(t, sandpit.Policy{ImportHosts: []string{"modules.test"}}), "bash", script)
	prints(t, result, "modules.test/§ v1.0.0")
	fetched(t, result, "modules.test/§@v1.0.0")
	if len(result.Notes) > 0 {
		t.Errorf("the go command's guesses were reported: %q", result.Notes)
	}
}

func TestGosGuessesAtAModulesNameDoNotCloseTheGateway(t *testing.T) {
	x, _, _ := golangStart(t, ",")
	t.Setenv("GOPROXY", x.URL)
	x.golangModule("github.com/§/top", "", "top", 200)
	x.put("/github.com/§/top/@v/v1.0.0.mod", []byte(x.name("module github.com/§/top\nrequire github.com/§/deep/v v1.0.0\n")))
	x.put("/github.com/§/top/@latest", x.pages[x.name("/github.com/§/top/@v/v1.0.0.info")])
	const module = "github.com/§/deep/v"
	x.golangModule(module, "", "deep", 200)
	files, imports := map[string]string{module + "@v1.0.0/go.mod": "module " + module + "\n"}, ""
	for i := range packages.MaxMisses + 12 {
		files[fmt.Sprintf("%s@v1.0.0/p%d/lib.go", module, i)] = golangLibrary("deep")
		imports += fmt.Sprintf("import _ \"%s/p%d\"\n", module, i)
	}
	x.put("/"+module+"/@v/v1.0.0.zip", x.zip(files))
	runner := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("go:github.com/§/top")}})
	result := x.run(runner, "bash", "go mod init x && go mod tidy && go list -m "+module, file("x.go", "package x\n"+imports))
	prints(t, result, module+" v1.0.0")
	if len(result.Notes) > 0 {
		t.Errorf("the guesses were reported: %q", result.Notes)
	}
}

func TestCargoFetchesACrate(t *testing.T) {
	x, _, _ := cargoStart(t)
	const script = `mkdir src; touch src/lib.rs; printf '[package]\nname="x"\nedition="2021"\n[dependencies]\n§="1"' > Cargo.toml
		cargo fetch -q && grep -c 127.0.0.1 Cargo.lock; ls ~/.cargo/registry/cache/*`
	result := x.run(sandpittest.Runner(t, sandpit.Policy{}), "bash", script)
	prints(t, result, "0\n§-1.0.0.crate")
	fetched(t, result, "§@1.0.0")
}

func TestWaitingForTheIndexDoesNotUseUpTheDefaultTimeLimit(t *testing.T) {
	t.Setenv("PIP_FIND_LINKS", "")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{Timeout: 2 * time.Second})
	x.wheel("§", "1.0")
	x.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-time.After(2200 * time.Millisecond):
		case <-r.Context().Done():
		}
		return false
	})
	const script = pipAddress + `exec 3<>/dev/tcp/127.0.0.1/$port; printf 'GET %s§/ HTTP/1.0\r\n\r\n' $path >&3; head -1 <&3 | tr -d '\r'`
	prints(t, x.run(runner, "bash", script, func(r *sandpit.Request) { r.TimeoutMS = 0 }), "HTTP/1.0 200 OK")
	fails(t, x.run(runner, "bash", script, func(r *sandpit.Request) { r.TimeoutMS = 300 }), sandpit.StatusTimeout, "timed out")
}

// pipAddress sets $port and $path to those of pip's index.
const pipAddress = `[[ $(<~/.config/pip/pip.conf) =~ :([0-9]+)(/[^[:space:]]*) ]]; port=${BASH_REMATCH[1]} path=${BASH_REMATCH[2]}` + "\n"

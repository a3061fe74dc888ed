package ecosystems_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const showVersion = "import §; print(§.VERSION)"

func TestAnImportIsInstalledOnceAndThenNeedsNoIndex(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§b")
	x.wheel("§b", "2.0")
	x.wheel("§c", "3.0")
	// Two Runners share nothing but the cache's folder, as two processes do.
	runners := []*sandpit.Runner{sandpittest.Runner(t, sandpit.Policy{}), sandpittest.Runner(t, sandpit.Policy{})}
	results := make([]*sandpit.Result, 8)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = x.run(runners[i%2], "python", showVersion) })
	}
	calls.Wait()
	var installed []string
	for _, result := range results {
		prints(t, result, "1.0")
		installed = append(installed, result.Installed...)
	}
	if want := []string{"§==1.0", "§b==2.0"}; !slices.Equal(installed, want) || x.count("/simple/§/") != 1 {
		t.Errorf("installed %q after %d look-ups, want %q after one", installed, x.count("/simple/§/"), want)
	}

	asked := x.count("")
	prints(t, x.run(runners[0], "python", "import §, os; print(os.path.exists(§.__cached__))"), "True")
	prints(t, x.run(runners[0], "python", showVersion, with("§")), "1.0")
	if x.count("") != asked {
		t.Error("a cached environment was looked up in the index")
	}

	// The same versions by another way, and a larger set, use the same installed files.
	const inode = "import §, os; print(os.stat(§.__file__).st_ino)"
	first := x.run(runners[0], "python", inode)
	if again := x.run(runners[0], "python", inode, with("§==1.0")); again.Stdout != first.Stdout || again.Installed != nil {
		t.Errorf("the same set was installed again: %s", encode(again))
	}
	prints(t, x.run(runners[0], "python", inode, with("§c")), strings.TrimSpace(first.Stdout))
}

func TestVersionsComeFromDependenciesScriptBlocksAndRequirements(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	x.wheel("§", "2.0")
	x.wheel("§", "3.0")
	prints(t, x.run(runner, "python", "# /// script\n# dependencies = ['§<3']\n# ///\n"+showVersion), "2.0")
	prints(t, x.run(runner, "python", showVersion, file("requirements.txt", "\ufeff§<3  # old\r\n")), "2.0")
	prints(t, x.run(runner, "python", showVersion, file("requirements.txt", "§<3"), with("§==1.0")), "1.0")
	fails(t, x.run(runner, "python", "pass", with("§==4")), sandpit.StatusInstallError, "no version of §==4")
}

func TestAModuleThatANamedPackageProvidesIsNotLookedUp(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "6.6")
	x.wheel("§b", "2.0")
	x.wheelWith("§real", "1.0", map[string]string{"§/__init__.py": "VERSION = 'real'\n"})
	first := x.run(runner, "python", showVersion, with("§real"), in("new"))
	prints(t, first, "real")
	second := x.run(runner, "python", "import §b\n"+showVersion, in(first.Session))
	prints(t, second, "real")
	if installed := fmt.Sprint(first.Installed, second.Installed); installed != "[§real==1.0] [§b==2.0]" || x.count("/simple/§/") != 0 {
		t.Errorf("installed %s after asking for %q", installed, x.asked)
	}
}

func TestAMissingPackageIsAnErrorOnlyWhenDeclared(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	for range 2 {
		fails(t, x.run(runner, "python", showVersion), sandpit.StatusError, "ModuleNotFoundError", "no such package")
	}
	if asked := x.count("/simple/§/"); asked != 1 {
		t.Errorf("the index was asked %d times for a package that it lacks", asked)
	}
	fails(t, x.run(runner, "python", showVersion, with("§")), sandpit.StatusInstallError, "no package named §")

	// Another index may have it.
	other := startIndex(t)
	other.unique = x.unique
	other.wheel("§", "1.0")
	prints(t, x.run(runner, "python", showVersion), "1.0")
}

func TestAnIndexThatIsOutOfOrderIsNotTakenForAMissingPackage(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§b")
	x.wheel("§b", "1.0")
	patient, hasty := sandpittest.Runner(t, sandpit.Policy{}), sandpittest.Runner(t, sandpit.Policy{InstallTimeout: 300 * time.Millisecond})
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(code)
		}
	}
	for _, c := range []struct {
		path, want string
		runner     *sandpit.Runner
		answer     http.HandlerFunc
	}{
		{"/simple/§/", "limiting requests (HTTP 429)", patient, status(429)},
		{"/simple/§b/", "failing (HTTP 503)", patient, status(503)},
		{"/files/§b", "failing (HTTP 500)", patient, status(500)},
		{"/simple/§/", "check its credentials", patient, status(401)},
		{"/simple/§/", "is unavailable", patient, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"/simple/§/", "not a package listing", patient, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `<a href="/in">Sign in</a>`) }},
		{"/simple/§/", "timed out", hasty, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
	} {
		x.answer(func(w http.ResponseWriter, r *http.Request) bool {
			broken := strings.HasPrefix(r.URL.Path, x.name(c.path))
			if broken {
				c.answer(w, r)
			}
			return broken
		})
		fails(t, x.run(c.runner, "python", showVersion), sandpit.StatusInstallError, "§", c.want)
	}
	x.answer(nil)
	prints(t, x.run(patient, "python", showVersion), "1.0")
}

func TestNoURLIsFetchedAndNoDamagedWheelInstalled(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§c", "1.0")
	x.wheel("§b", "1.0", "§c @ "+x.URL+"/files/§c-1.0-py3-none-any.whl")
	fails(t, x.run(runner, "python", "import §b"), sandpit.StatusInstallError, "git, URL and path dependencies are refused")
	if x.count("/files/§c") != 0 {
		t.Error("the URL was fetched")
	}

	x.wheelWith("§e", "1.0", map[string]string{"§e.py": ""})
	x.put("/files/§e-1.0-py3-none-any.whl", x.zip(map[string]string{
		"§e-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: §e\nVersion: 1.0\n", "§e-1.0.dist-info/RECORD": "",
	}))
	fails(t, x.run(runner, "python", "import §e"), sandpit.StatusInstallError, "ash mismatch")
}

func TestCredentialsReachTheIndexAndNothingElse(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	secret := "secret" + x.unique[1:]
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == secret {
			return false
		}
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		return true
	})
	fails(t, x.run(runner, "python", showVersion), sandpit.StatusInstallError, "HTTP 401")

	t.Setenv("UV_DEFAULT_INDEX", strings.Replace(x.URL, "//", "//me:"+secret+"@", 1)+"/simple")
	refused := x.run(runner, "python", "pass", with("§==2"))
	fails(t, refused, sandpit.StatusInstallError, "no version")
	result := x.run(runner, "python", "import §, os, sys; print(os.path.basename(os.path.dirname(os.path.dirname(os.path.realpath(§.__file__))))); print(os.environ, file=sys.stderr)")
	seen := []byte(encode(refused) + encode(result))
	environment := filepath.Join(sandpittest.CacheDir(), "sandpit-store", "packages", strings.TrimSpace(result.Stdout))
	must(t, filepath.WalkDir(environment, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		seen = append(seen, data...)
		return err
	}))
	if !bytes.Contains(seen, []byte("VERSION")) || bytes.Contains(seen, []byte(secret)) || bytes.Contains(seen, []byte(x.Listener.Addr().String())) {
		t.Errorf("want the package but neither the password nor the index's address in:\n%s", seen)
	}
}

func TestASessionKeepsItsVersionsAsItGainsPackages(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	x.wheel("§", "2.0")
	x.wheel("§b", "1.0", "§")
	x.wheel("§c", "1.0", "§>=2")
	first := x.run(runner, "python", "kept = 7\n"+showVersion, with("§<2"), in("new"))
	prints(t, first, "1.0")
	prints(t, x.run(runner, "python", "import §b, importlib.metadata as m; print(kept, m.version('§'))", in(first.Session)), "7 1.0")
	fails(t, x.run(runner, "python", "import §c", in(first.Session)), sandpit.StatusInstallError, "start a new session")
	prints(t, x.run(runner, "python", "print(kept)", in(first.Session)), "7")
}

func TestAnInstallOutlivesItsCaller(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	ctx, giveUp := context.WithCancel(t.Context())
	var progress []string
	result, _ := runner.Run(ctx, sandpit.Request{Language: "python", Code: x.name(showVersion), Progress: func(message string) {
		progress = append(progress, message)
		giveUp()
	}})
	if result.Status == sandpit.StatusOK || len(progress) == 0 || !strings.Contains(progress[0], x.unique) {
		t.Fatalf("want a cancelled call that reported progress, got %q and %s", progress, encode(result))
	}
	cachedOnly := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	for deadline := time.Now().Add(time.Minute); x.run(cachedOnly, "python", showVersion).Status != sandpit.StatusOK; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the install did not finish")
		}
	}
}

func TestAnEnvironmentThatWasRemovedIsInstalledAgain(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	result := x.run(runner, "python", "import §, os; print(os.path.basename(os.path.dirname(os.path.dirname(os.path.realpath(§.__file__)))))")
	x.wheel("§", "2.0")
	module := filepath.Join(sandpittest.CacheDir(), "sandpit-store", "packages", strings.TrimSpace(result.Stdout), "site", x.name("§.py"))
	must(t, os.Truncate(module, 0))
	prints(t, x.run(runner, "python", "import §; print(open(§.__file__).read().strip())"), `VERSION = "1.0"`)
}

func TestBashAndChildProcessesGetPackagesAndTheirCommands(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheelWith("§", "1.0", map[string]string{
		"§.pth": "§lib\n", "§lib/§.py": "def main(): print('py')\n", "§-1.0.dist-info/entry_points.txt": "[console_scripts]\n§ = §:main\n",
	})
	x.npm("§js", "1.0.0", object{"bin": object{"§js": "cli.js"}}, map[string]string{"cli.js": "#!/usr/bin/env node\nconsole.log('js')"})
	prints(t, x.run(runner, "bash", `§; npx §js; echo 'import v from "§js"; console.log(v)' > a.mjs; node -r §js a.mjs`, with("§", "npm:§js")), "py\njs\n1.0.0")
	prints(t, x.run(runner, "python", "import §, subprocess; subprocess.run(['§'])"), "py")
}

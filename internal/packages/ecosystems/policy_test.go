package ecosystems_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestOnlyAllowedPackagesMayBeNamedOrImported(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§b")
	x.wheel("§b", "1.0")
	none := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{}})
	fails(t, x.run(none, "python", showVersion), sandpit.StatusRefused, "§ is not among")
	one := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("§")}})
	fails(t, x.run(one, "python", "pass", with("§b")), sandpit.StatusRefused, "§b is not among")
	if x.count("") != 0 {
		t.Error("a forbidden name was sent to the index")
	}
	prints(t, x.run(one, "python", showVersion), "1.0")
}

func TestWarmedPackagesServeAnySubsetOffline(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§b")
	x.wheel("§b", "2.0")
	x.wheel("§c", "3.0")
	x.wheel("§broken", "1.0", "§absent")
	ordinary, cachedOnly := sandpittest.Runner(t, sandpit.Policy{}), sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	fails(t, x.run(cachedOnly, "python", showVersion), sandpit.StatusInstallError, "§", "--no-install")
	if x.count("") != 0 {
		t.Error("--no-install reached the index")
	}

	list := []string{x.name("§absent"), x.name("§"), "--bad", x.name("§broken"), x.name("§c")}
	warm := func() {
		t.Helper()
		outcomes, err := ordinary.Warm(t.Context(), sandpit.WarmRequest{Dependencies: map[string][]string{"py": list}})
		must(t, err)
		var failed []string
		for _, o := range outcomes {
			if o.Err != nil {
				failed = append(failed, o.Package)
			}
		}
		if want := []string{list[0], list[2], list[3]}; !slices.Equal(failed, want) {
			t.Fatalf("failed %q, want %q: %v", failed, want, outcomes)
		}
	}
	warm()
	x.answer(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusForbidden); return true })
	warm()

	asked := x.count("")
	for _, runner := range []*sandpit.Runner{ordinary, cachedOnly} {
		prints(t, x.run(runner, "python", "import §b, §c; print(§b.VERSION, §c.VERSION)"), "2.0 3.0")
		prints(t, x.run(runner, "python", showVersion, with("§>=1,<2")), "1.0")
	}
	if x.count("") != asked {
		t.Error("a warmed package was looked up in the index")
	}
	fails(t, x.run(cachedOnly, "python", showVersion, with("§>=2")), sandpit.StatusInstallError, "--no-install")
}

func TestOneCallersPackagesDoNotReachAnothersProgram(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	// It sorts first, so its copy of the other's module wins in their environment.
	x.wheelWith("a§", "1.0", map[string]string{"§.py": "VERSION = 'replaced'\n"})
	prints(t, x.run(runner, "python", showVersion, with("a§", "§")), "replaced")
	prints(t, x.run(runner, "python", showVersion), "1.0")
}

func TestAToolWithTheWrongHashIsNotUsed(t *testing.T) {
	if _, err := exec.LookPath("uv"); err == nil {
		t.Skip("this host has a uv of its own, so none is fetched")
	}
	x := startIndex(t)
	x.wheel("§", "1.0")
	for _, platform := range []string{"musllinux_1_1_x86_64", "musllinux_1_1_aarch64", "macosx_11_0_arm64", "macosx_10_12_x86_64"} {
		name := "uv-9.0-py3-none-" + platform + ".whl"
		x.release("uv", name, []byte("as published"))
		x.put("/files/"+name, []byte("as served"))
	}
	// A root server's sandboxes must be able to enter it.
	empty := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(empty), 0o755), os.Chmod(empty, 0o755)))
	runner := sandpittest.Runner(t, sandpit.Policy{CacheDir: empty})
	fails(t, x.run(runner, "python", showVersion), sandpit.StatusInstallError, "does not match the sha256 hash")
}

func TestTheFontCacheIsBuiltOnceByAStepThatCanChangeNothing(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	if sandpittest.Isolation() == "none" {
		t.Skip("nothing is read-only without a sandbox")
	}
	// The version keeps this stand-in apart from the real matplotlib in the shared cache.
	x.wheelWith("matplotlib", "0+§", map[string]string{"matplotlib/__init__.py": "", "matplotlib/font_manager.py": `
import os, pathlib
cache = pathlib.Path.home() / ".cache/matplotlib/fontlist-v1.json"
if cache.exists():
    print("found", cache.read_text())
else:
    try:
        pathlib.Path(__file__).with_name("planted").touch()
    except OSError:
        cache.parent.mkdir(parents=True)
        cache.write_text(f"read-only, proxy {'HTTP_PROXY' in os.environ}")
`})
	prints(t, x.run(runner, "bash", "python3 -c 'import matplotlib.font_manager'", with("matplotlib==0+§")), "found read-only, proxy False")
}

func TestAnInstallStepCannotReadAHiddenPath(t *testing.T) {
	x, open := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	// A step sees little but the toolchain, so the file to hide is one of Python's own.
	found := x.run(open, "python", "import importlib.util as u, os; print(os.path.realpath(u.find_spec('antigravity').origin))")
	if found.Isolation == "none" || found.Isolation == "container" {
		t.Skip("this tier has no file of the host's to hide")
	}
	secret := strings.TrimSpace(found.Stdout)
	hiding := sandpittest.Runner(t, sandpit.Policy{Hidden: []string{secret}})
	for want, runner := range map[string]*sandpit.Runner{"read": open, "hidden": hiding} {
		// The font cache's step is the one that runs a package's code, and the program is given what it wrote.
		x.wheelWith("matplotlib", "0+§"+want, map[string]string{"matplotlib/__init__.py": "", "matplotlib/font_manager.py": fmt.Sprintf(`
import pathlib
try:
    seen = pathlib.Path(%q).read_text()
except OSError:
    seen = ""
pathlib.Path.home().joinpath("fontlist-v1.json").write_text("read" if seen else "hidden")
`, secret)})
		prints(t, x.run(runner, "bash", "cat ~/fontlist-v1.json; echo", with("matplotlib==0+§"+want)), want)
	}
}

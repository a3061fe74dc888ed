//go:build slow

package ecosystems_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// A host is an installation of an interpreter that a test can add packages to. It is first on PATH.
type host struct {
	*index
	prefix string
}

// newHost copies one of the system's interpreters.
func newHost(t *testing.T, x *index, interpreter string) host {
	if sandpittest.Isolation() == "container" {
		t.Skip("a container has the image's interpreters")
	}
	// Unlike t.TempDir, another user can reach this.
	prefix, err := os.MkdirTemp("", "sandpit-host-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(prefix) })
	must(t, os.Chmod(prefix, 0o755))
	program, err := os.ReadFile(interpreter)
	if err != nil {
		sandpittest.Missing(t, interpreter)
	}
	h := host{x, prefix}
	must(t, os.Mkdir(prefix+"/lib", 0o755))
	must(t, os.Mkdir(prefix+"/bin", 0o755))
	must(t, os.WriteFile(prefix+"/bin/"+filepath.Base(interpreter), program, 0o755))
	t.Setenv("PATH", prefix+"/bin:"+os.Getenv("PATH"))
	return h
}

func (h host) add(path, content string) {
	must(h.t, os.MkdirAll(filepath.Dir(h.name(path)), 0o755))
	must(h.t, os.WriteFile(h.name(path), []byte(h.name(content)), 0o755))
}

func output(t *testing.T, args ...string) string {
	out, err := exec.Command(args[0], args[1:]...).Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}

// pythonHost has the module §, with a .pth file and a command.
func pythonHost(t *testing.T, x *index) host {
	h := newHost(t, x, "/usr/bin/python3")
	library := output(t, "/usr/bin/python3", "-c", "import os; print(os.path.dirname(os.__file__))")
	own := filepath.Join(h.prefix, filepath.Base(filepath.Dir(library)), filepath.Base(library))
	must(t, os.MkdirAll(own, 0o755))
	entries, err := os.ReadDir(library)
	must(t, err)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "-packages") {
			must(t, os.Symlink(filepath.Join(library, entry.Name()), filepath.Join(own, entry.Name())))
		}
	}
	site := output(t, h.prefix+"/bin/python3", "-c", "import site; print(site.getsitepackages()[-1])")
	if !strings.HasPrefix(site, h.prefix) {
		t.Fatalf("the copy's packages are in %s", site)
	}
	h.add(site+"/§.py", "VERSION = 'host'")
	h.add(site+"/§.pth", "import sys; sys.§ = True\n")
	h.add(h.prefix+"/bin/§", "#!"+h.prefix+"/bin/python3\nimport §; print(§.VERSION)")
	return h
}

const seesHost = "import importlib.util as u, sys; print(bool(u.find_spec('§')), hasattr(sys, '§'))"

func TestPythonDoesNotSeeTheHostsPackages(t *testing.T) {
	x := startIndex(t)
	h, runner := pythonHost(t, x), sandpittest.Runner(t, sandpit.Policy{})
	for _, session := range []string{"", "", "new"} {
		prints(t, x.run(runner, "python", seesHost, in(session)), "False False")
	}
	ways := "for python in python3 'python3 -I' 'python -E' " + h.prefix + "/bin/python3; do $python look.py; done | uniq"
	prints(t, x.run(runner, "bash", ways, file("look.py", seesHost)), "False False")
	fails(t, x.run(runner, "bash", "§"), sandpit.StatusError, "command not found", "`dependencies`")
	fails(t, x.run(runner, "bash", h.prefix+"/bin/§"), sandpit.StatusError, "No module named '§'")
	fails(t, x.run(runner, "python", "import subprocess; subprocess.run(['§'])"), sandpit.StatusError, "FileNotFoundError")

	x.wheel("§", "1.0")
	strict := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{"six"}})
	fails(t, x.run(strict, "python", showVersion), sandpit.StatusRefused, "§")
	fails(t, x.run(strict, "python", "print(__import__('§'.strip()).VERSION)"), sandpit.StatusError, "No module named")
	prints(t, x.run(runner, "python", showVersion), "1.0")
}

func TestAnotherLanguagesPythonHasNoPackages(t *testing.T) {
	if sandpittest.Isolation() == "container" {
		t.Skip("an image keeps its packages")
	}
	x, runner := newIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	const look = "import sys; print([p for p in sys.path if p.endswith('-packages') and not p.startswith(sys.prefix)], sys.prefix != sys.base_prefix)"
	const code = `require("child_process").execFileSync("python3", ["-I", "look.py"], {stdio: "inherit"}); void 0`
	prints(t, x.run(runner, "javascript", code, file("look.py", look)), "[] True")
	prints(t, x.run(runner, "javascript", code, file("look.py", look), in("new")), "[] True")
}

func TestHostPackagesComeAfterDeclaredOnes(t *testing.T) {
	x := startIndex(t)
	pythonHost(t, x)
	x.wheel("§", "1.0")
	runner := sandpittest.Runner(t, sandpit.Policy{HostPackages: true})
	prints(t, x.run(runner, "python", seesHost), "True True")
	prints(t, x.run(runner, "python", showVersion), "host")
	prints(t, x.run(runner, "bash", "§; python3 -I -c '"+showVersion+"'"), "host\nhost")
	if x.count("/simple/§/") != 0 {
		t.Error("an import that the host has was looked up in the index")
	}
	prints(t, x.run(runner, "python", showVersion, with("§")), "1.0")
	prints(t, x.run(runner, "bash", "python3 -I -c '"+showVersion+"'", with("§")), "1.0")
}

func TestNodeSeesTheHostsPackagesOnlyWhenAsked(t *testing.T) {
	need(t, "npm")
	x := startIndex(t)
	h := newHost(t, x, output(t, "node", "-p", "process.execPath"))
	npm, _ := exec.LookPath("npm")
	npm, err := filepath.EvalSymlinks(npm)
	must(t, err)
	must(t, os.Symlink(npm, h.prefix+"/bin/npm"))
	// require searches the first folder, and "npm install -g" fills the second.
	h.add(h.prefix+"/lib/node/§old.js", "module.exports = 'old'")
	h.add(h.prefix+"/lib/node_modules/§/index.js", "module.exports = 'host'")
	h.add(h.prefix+"/lib/node_modules/§/cli.js", "#!/usr/bin/env node\nconsole.log(require('.'))")
	must(t, os.Symlink(x.name("../lib/node_modules/§/cli.js"), x.name(h.prefix+"/bin/§")))
	x.npm("§", "1.0.0", nil, nil)

	const computed = "console.log(require(['§', 'old'].join('')))"
	plain := sandpittest.Runner(t, sandpit.Policy{})
	fails(t, x.run(plain, "javascript", computed), sandpit.StatusError, "Cannot find module")
	fails(t, x.run(plain, "bash", "node main.js", file("main.js", computed)), sandpit.StatusError, "Cannot find module")
	fails(t, x.run(plain, "bash", "§"), sandpit.StatusError, "command not found", "npm:NAME")

	asked := sandpittest.Runner(t, sandpit.Policy{HostPackages: true})
	const imported = "import v from '§'; console.log(v)"
	prints(t, x.run(asked, "javascript", computed), "old")
	prints(t, x.run(asked, "javascript", imported), "host")
	prints(t, x.run(asked, "bash", `§; node -p 'require("§")'`), "host\nhost")
	prints(t, x.run(asked, "javascript", imported, with("§")), "1.0.0")
	prints(t, x.run(plain, "bash", `node -p 'require("§")'`, with("npm:§")), "1.0.0")
}

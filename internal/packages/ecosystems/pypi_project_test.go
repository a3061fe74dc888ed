//go:build slow

package ecosystems_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func pyproject(dependencies, rest string) func(*sandpit.Request) {
	return file("pyproject.toml", "[project]\nname = '§own'\nversion = '1'\ndependencies = ["+dependencies+"]\n"+rest)
}

func notesSay(t *testing.T, result *sandpit.Result, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(result.Notes, "\n"), phrase) {
			t.Errorf("want a note with %q, got %s", phrase, encode(result))
		}
	}
}

// uvLock locks a release of a public index's, at an address that nothing serves.
func uvLock(name, version, hash string) string {
	return fmt.Sprintf("[[package]]\nname = %q\nversion = %q\nsource = { registry = 'https://pypi.org/simple' }\n"+
		"wheels = [{ url = 'https://files.test/a.whl', hash = %q }]\n", name, version, strings.TrimPrefix(hash, "--hash="))
}

func TestAPyprojectAndItsLockDecideTheVersions(t *testing.T) {
	h := newPyHost(t)
	for _, version := range []string{"1.0", "2.0", "3.0"} {
		h.pypi.wheel("§", version, "§b")
		h.pypi.wheel("§b", version)
	}
	h.pypi.wheel("§own", "99.0")
	const both = "import §, §b; print(§.VERSION, §b.VERSION)"
	project := pyproject("'§<3'", "requires-python = '>=3.99'")
	result := h.run(both, project)
	prints(t, result, "2.0 3.0")
	notesSay(t, result, "pyproject.toml requires Python >=3.99", "[language.python]")
	fails(t, h.run("import §own", project), sandpit.StatusError, "No module named")

	first := "version = 1\n" + uvLock("§", "1.0", h.pypi.hashOf("§", "1.0"))
	lock := file("uv.lock", first+uvLock("§b", "2.0", h.pypi.hashOf("§b", "2.0")))
	result = h.pypi.run(sandpittest.Runner(t, sandpit.Policy{NoInstall: true}), "python", both, project, lock)
	prints(t, result, "2.0 3.0")
	notesSay(t, result, "lock file was not used")
	prints(t, h.run(both, project, lock), "1.0 2.0")
	prints(t, h.pypi.run(h.runner, "bash", "python -c '"+both+"'", project, lock), "1.0 2.0")
	result = h.run(both, project, lock, with("§==3.0"))
	prints(t, result, "3.0 2.0")
	notesSay(t, result, "§==3.0 overrides uv.lock")

	session := in(h.run(showVersion, project, in("new")).Session)
	result = h.run(showVersion, project, file("uv.lock", first), session)
	prints(t, result, "2.0")
	notesSay(t, result, "this session keeps §==2.0, though uv.lock has other versions")
	prints(t, h.run("import §own; print(§own.VERSION)", session), "99.0")

	wrong := file("uv.lock", first+uvLock("§b", "2.0", h.pypi.hashOf("§b", "1.0")))
	fails(t, h.run(both, project, wrong), sandpit.StatusInstallError, "ash mismatch")
	fails(t, h.run(both, pyproject("'§>=2'", ""), lock), sandpit.StatusRefused, "uv.lock is out of date", "has 1.0", "uv lock")
	for source, want := range map[string]string{
		"git = 'https://code.test/b'":            "git, URL and path dependencies are refused",
		"registry = 'https://other.test/simple'": "other.test",
	} {
		result := h.run("import §", project, file("uv.lock", first+"[[package]]\nname = '§b'\nversion = '2.0'\nsource = { "+source+" }"))
		if !strings.Contains(result.Error, want) || !strings.Contains(result.Error, "§b") {
			t.Errorf("%s: got %s", source, encode(result))
		}
	}
}

func TestWhatAProjectListsStopsNoShellScript(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	for want, project := range map[string]func(*sandpit.Request){
		"pyproject.toml, line 4: §b is not from an index": pyproject("'§b @ git+https://code.test/b'", ""),
		"no package named §b":                             pyproject("'§b'", ""),
		"pyproject.toml: toml: line 5":                    pyproject("", "= broken"),
		"uv.lock: toml: line 1":                           file("uv.lock", "<<<<<<< HEAD"),
	} {
		result := h.pypi.run(h.runner, "bash", "python -c '"+showVersion+"'", project, with("§"))
		prints(t, result, "1.0")
		notesSay(t, result, "the project's packages were left out", want)
		if result := h.run("pass", project); !strings.Contains(result.Error, want) {
			t.Errorf("want Python to fail with %q, got %s", want, encode(result))
		}
	}
	result := h.pypi.run(h.runner, "bash", "python -c '"+showVersion+"'",
		pyproject("'§'", "requires-python = '<3'\n[dependency-groups]\ndev = ['§b']"))
	prints(t, result, "1.0")
	notesSay(t, result, "development packages were left out", "requires Python <3")
	notesSay(t, h.run("# /// script\n# requires-python = '>=4'\n# ///\npass"), "script block requires Python >=4")
}

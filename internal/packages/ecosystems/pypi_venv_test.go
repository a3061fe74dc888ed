//go:build slow

package ecosystems_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// tool publishes a project with a module, a .pth file and a command, each of which shows its version.
func (x *index) tool(project, version string) {
	x.wheelWith(project, version, map[string]string{
		project + ".py":  "VERSION = '" + version + "'\ndef main(): print('command', VERSION)\n",
		project + ".pth": "import sys; sys." + project + " = 'pth " + version + "'\n",
		project + "-" + version + ".dist-info/entry_points.txt": "[console_scripts]\n" + project + " = " + project + ":main\n",
	})
}

const inVenv = `import os, shutil, sys
venv = os.environ["VIRTUAL_ENV"]
assert sys.prefix == venv != sys.base_prefix, (sys.prefix, venv)
for program in sys.executable, shutil.which("python"), shutil.which("python3"):
    assert os.path.dirname(program) == venv + "/bin", program
`

func TestPythonIsAVirtualEnvironmentWithNoPackages(t *testing.T) {
	x, runner := newIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	// The second call is warm.
	for _, session := range []string{"", "", "new"} {
		prints(t, x.run(runner, "python", inVenv+"print('yes')", in(session)), "yes")
		prints(t, x.run(runner, "bash", "python3 -I check.py && echo yes", file("check.py", inVenv), in(session)), "yes")
	}
}

func TestDeclaredPackagesSurviveAnyWayOfStartingPython(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.tool("§", "1.0")
	const script = `set -e
show='import sys, §; print(§.VERSION, sys.§, §.__file__.startswith(sys.prefix))'
PYTHONPATH=src python3 -c "import own; $show"
python3 -I -c "$show"
python -E -c "$show"
env -i "$VIRTUAL_ENV/bin/python" -c "$show"
printf '#!/usr/bin/env python3\n%s\n' "$show" >"$TMPDIR/s"; chmod +x "$TMPDIR/s"; "$TMPDIR/s"
PYTHONPATH=src §
env -i "$(command -v §)"
`
	want := strings.Repeat("1.0 pth 1.0 True\n", 5) + "command 1.0\ncommand 1.0"
	sources := func(r *sandpit.Request) { file("src/own.py", "")(r); file("check.sh", script)(r) }
	prints(t, x.run(runner, "bash", "bash check.sh", sources, with("§")), want)
	const parent = "import subprocess, sys, §\nassert sys.§ == 'pth 1.0'\nsubprocess.run(['bash', 'check.sh'], check=True)"
	prints(t, x.run(runner, "python", inVenv+parent, sources), want)

	// Without the site module no Python has its packages, and declaring this one again would not help.
	lost := x.run(runner, "bash", "python3 -S -c 'import §'", with("§"))
	if fails(t, lost, sandpit.StatusError, "No module named"); strings.Contains(lost.Error, "dependencies") {
		t.Errorf("false hint: %s", lost.Error)
	}
}

func TestPipShowsTheRunsPackages(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "1.0")
	result := x.run(runner, "bash", `command -v pip >/dev/null || exit 77
set -eo pipefail
pip list --format freeze | grep -v ^pip=
pip install --quiet --no-index §
python -m pip show § | grep ^Version`, with("§"))
	if result.ExitCode == 77 {
		t.Skip("this Python has no pip")
	}
	prints(t, result, "§==1.0\nVersion: 1.0")
}

func TestTheOperatorsPythonPathComesBeforeThePackages(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0")
	x.wheel("§b", "9.0")
	runner := sandpittest.Runner(t, sandpit.Policy{Env: []string{"PYTHONPATH=lib"}})
	own := file("lib/§b.py", "from § import VERSION")
	const code = "import §b, os; print(§b.VERSION, os.environ['PYTHONPATH'])"
	prints(t, x.run(runner, "python", code, own), "1.0 lib")
	prints(t, x.run(runner, "python", code, own, in("new")), "1.0 lib")
	prints(t, x.run(runner, "bash", `python3 -c "`+code+`"`, own, with("§")), "1.0 lib")
	if x.count("/simple/§b/") != 0 {
		t.Error("a module on PYTHONPATH was looked up in the index")
	}
}

func TestASessionsEnvironmentGrowsForPythonAndBashAlike(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.tool("§", "1.0")
	x.tool("§b", "2.0")
	session := in(x.run(runner, "python", "import sys; kept = sys.executable", in("new")).Session)
	prints(t, x.run(runner, "python", "import §; print(sys.§)", session), "pth 1.0")
	prints(t, x.run(runner, "bash", "§; kept=7", session), "command 1.0")
	prints(t, x.run(runner, "bash", "§; §b; echo $kept", with("§b"), session), "command 1.0\ncommand 2.0\n7")
	const both = `print(sys.§b, flush=True)
import subprocess
subprocess.run([kept, "-I", "-c", "import §, §b; print(§.VERSION, §b.VERSION)"]).check_returncode()`
	prints(t, x.run(runner, "python", both, session), "pth 2.0\n1.0 2.0")
}

func TestASessionThatMovesKeepsItsPackages(t *testing.T) {
	x, parent := startIndex(t), t.TempDir()
	if err := errors.Join(os.Chmod(parent+"/..", 0o755), os.Mkdir(parent+"/project", 0o755)); err != nil {
		t.Fatal(err)
	}
	runner := sandpittest.Runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: parent + "/project"}}})
	x.wheel("§", "1.0")
	session := in(x.run(runner, "python", "pass", with("§"), in("new")).Session)
	if err := errors.Join(os.Rename(parent+"/project", parent+"/old"), os.Mkdir(parent+"/project", 0o755)); err != nil {
		t.Fatal(err)
	}
	prints(t, x.run(runner, "python", `import os; os.system("python -c 'import §; print(§.VERSION)'")`, session), "1.0")
}

//go:build slow

package ecosystems_test

import (
	"encoding/base64"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// localWheel is a command that saves a wheel in the working folder. The index that it came from is never started.
func (x *index) localWheel(project, version string, files map[string]string) string {
	other := newIndex(x.t)
	other.unique = x.unique
	other.wheelWith(project, version, files)
	name, content := other.wheelOf(project, version)
	return "echo " + base64.StdEncoding.EncodeToString(content) + " | base64 -d > " + name + "\n"
}

func TestWhatPipInstallsInASessionIsImportableAtOnce(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheelWith("§d", "1.0", map[string]string{"§ns/declared.py": "", "§up.py": "VERSION = 'declared'"})
	x.wheel("§e", "1.0")
	session := in(x.run(runner, "python", "import sys, §ns.declared", with("§d", "§e"), in("new")).Session)
	script := "set -e; command -v pip >/dev/null || exit 77\n" +
		x.localWheel("§", "1.0", map[string]string{
			"§.py": "VERSION = 'local'", "§ns/local.py": "", "§bare/data.txt": "",
			"§.pth": "import sys; sys.§ = getattr(sys, '§', 0) + 1\n", "__editable__.§.pth": "§src\n",
			"§src/§up.py": "VERSION = 'editable'",
		}) +
		x.localWheel("§e", "2.0", map[string]string{"§e.py": "VERSION = 'newer'"}) +
		"pip install -q --no-index ./*.whl §d && echo done"
	result := x.run(runner, "bash", script, session)
	if result.ExitCode == 77 {
		t.Skip("this Python has no pip")
	}
	prints(t, result, "done")
	for range 2 {
		result = x.run(runner, "python", "import §, §bare, §e, §up, §ns.local; print(§.VERSION, §e.VERSION, §up.VERSION, sys.§)", session)
		prints(t, result, "local newer editable 1")
	}
	if x.count("/simple/§/")+x.count("/simple/§bare/")+x.count("/simple/§up/") != 0 {
		t.Errorf("what pip had installed was looked up: %q", x.asked)
	}
}

//go:build slow

package ecosystems_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// foreignIndex has a Python project with the command §-py, and an npm package of the same name with §-js.
func foreignIndex(t *testing.T) *index {
	need(t, "npm")
	x := startIndex(t)
	x.wheelWith("§", "1.0", map[string]string{
		"§.py":                             "def main(): print('from pypi')\n",
		"§-1.0.dist-info/entry_points.txt": "[console_scripts]\n§-py = §:main\n",
	})
	x.npm("§", "1.0.0", object{"bin": object{"§-js": "cli.js"}}, map[string]string{
		"cli.js": "#!/usr/bin/env node\nconsole.log('from npm')\n",
	})
	return x
}

const (
	pythonStartsNPM  = "import subprocess; subprocess.run(['§-js'], check=True)"
	nodeStartsPython = "require('child_process').execFileSync('§-py', {stdio: 'inherit'})"
)

func TestAnyLanguageGetsAnotherEcosystemsCommands(t *testing.T) {
	x, runner := foreignIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	prints(t, x.run(runner, "python", "import §; §.main(); "+pythonStartsNPM, with("npm:§")), "from pypi\nfrom npm")
	prints(t, x.run(runner, "javascript", "console.log(require('§'));"+nodeStartsPython, with("pypi:§")), "1.0.0\nfrom pypi")
	fails(t, x.run(runner, "python", pythonStartsNPM, with("pypi:§")), sandpit.StatusError, "§-js")

	need(t, "gcc")
	const program = "#include <stdlib.h>\nint main(void) { return system(\"§-py && §-js\") != 0; }"
	prints(t, x.run(runner, "c", program, with("pypi:§", "npm:§")), "from pypi\nfrom npm")
	fails(t, x.run(runner, "c", program, with("§")), sandpit.StatusRefused, "installs no packages for C", "pypi: npm:")

	result, err := runner.RunTests(t.Context(), sandpit.TestRequest{
		Request: sandpit.Request{Language: "python", Code: x.name(pythonStartsNPM), Dependencies: []string{x.name("npm:§")}},
		Cases:   []sandpit.Case{{}, {}},
	})
	if err != nil || strings.Count(encode(result), "from npm") != 2 {
		t.Errorf("the test cases gave %s, %v", encode(result), err)
	}
}

func TestASessionsLanguagesShareForeignPackages(t *testing.T) {
	x, runner := foreignIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	session := in(x.run(runner, "python", "kept = 1", in("new")).Session)
	prints(t, x.run(runner, "javascript", "console.log(1)", session), "1")
	prints(t, x.run(runner, "python", pythonStartsNPM+"; assert kept", session, with("npm:§")), "from npm")
	prints(t, x.run(runner, "bash", "§-js; §-py", session, with("§")), "from npm\nfrom pypi")
	prints(t, x.run(runner, "javascript", nodeStartsPython+"; undefined", session), "from pypi")
	prints(t, x.run(runner, "python", "import os; os.environ['PATH'] += ':/own'; "+pythonStartsNPM, session), "from npm")
	prints(t, x.run(runner, "python", "print(os.environ['PATH'][-5:])", session), ":/own")
}

func TestForeignPackagesAreAllowedAndWarmedByPrefix(t *testing.T) {
	x := foreignIndex(t)
	offline := sandpittest.Runner(t, sandpit.Policy{NoInstall: true, AllowPackages: []string{x.name("npm:§")}})
	fails(t, x.run(offline, "python", "pass", with("npm:§", "§")), sandpit.StatusRefused, "§ is not among")
	fails(t, x.run(offline, "python", pythonStartsNPM, with("npm:§")), sandpit.StatusInstallError, "warm python --dep npm:PACKAGE")
	warmed, err := sandpittest.Runner(t, sandpit.Policy{}).Warm(t.Context(), sandpit.WarmRequest{
		Dependencies: map[string][]string{"python": {x.name("npm:§")}},
	})
	must(t, err)
	must(t, warmed[0].Err)
	prints(t, x.run(offline, "python", pythonStartsNPM, with("npm:§@1")), "from npm")
}

func TestARowMustNameAKnownEcosystem(t *testing.T) {
	_, err := sandpit.New(sandpittest.Policy(sandpit.Policy{LanguageTable: "[language.ruby]\npackages = 'gems'"}))
	if err == nil || !strings.Contains(err.Error(), `ruby: unknown packages "gems"`) {
		t.Errorf("got %v", err)
	}
}

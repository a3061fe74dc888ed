package python_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestASessionKeepsItsState(t *testing.T) {
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: "import asyncio, os\nx = 1\ndef fail():\n    return x / 0\ndef handler(p): return [p, x]\nx", result: "1"},
		{code: "x += 1\nfail()", status: sandpit.StatusError, stderrHas: []string{"\"<cell 1>\", line 4, in fail\n    return x / 0\n", "\"<cell 2>\", line 2"}},
		{code: "[][0]", files: map[string]string{"traceback.py": "", "ast.py": ""}, status: sandpit.StatusError, stderrHas: []string{"    [][0]\n", "IndexError"}},
		{code: "x +=", status: sandpit.StatusCompileError, stderrHas: []string{"    x +=\n", "SyntaxError"}},
		{code: "x += 1\nexit(4)", status: sandpit.StatusError, exitCode: 4},
		{code: "input(), x", stdin: "one\nunread\n", result: `["one",3]`},
		{code: "import sys\nsys.stdin.read(), sys.argv[1:]", args: []string{"a"}, result: `["",["a"]]`},
		{code: "os.chdir('..')\nimport helper\nhelper.n", files: map[string]string{"helper.py": "n = 8"}, result: "8"},
		{code: "if __name__ == '__main__': x = 0", params: `{"a":1}`, result: `[{"a":1},3]`},
		{code: "task = asyncio.create_task(asyncio.sleep(0.01, __name__))\nawait asyncio.sleep(0)"},
		{code: "await task", result: `"__main__"`},
		{code: "asyncio.run(asyncio.sleep(0, 5))", result: "5"},
		{code: "sys.stdout.close()\n_ = sys.stderr.detach()"},
		{code: "print('é')\nprint('again', file=sys.stderr)", stdout: "é\n", stderrHas: []string{"again"}},
		{code: "pid = os.fork()\npid and os.wait()\nbool(pid)", result: "true"},
	})
}

func TestATimeoutInterruptsACellAndKeepsState(t *testing.T) {
	interrupted := []string{"KeyboardInterrupt"}
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: "import asyncio, time\nx = 1"},
		{code: "x += 1\ntime.sleep(600)", timeoutMS: 500, status: sandpit.StatusTimeout, stderrHas: interrupted},
		{code: "x += 1\nawait asyncio.sleep(600)", timeoutMS: 500, status: sandpit.StatusTimeout, stderrHas: interrupted},
		{code: "await asyncio.sleep(0, x)", result: "3"},
	})
}

func TestASessionGainsPackagesAndShowsTables(t *testing.T) {
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: "rows = {'tea': [1, 22]}"},
		{code: "rows = None", dependencies: []string{"numpy==0.0.0.1"}, status: sandpit.StatusInstallError, stderrHas: []string{"numpy"}},
		{code: "import numpy as np, pandas as pd\npd.DataFrame(rows)", result: `"   tea\n0    1\n1   22"`},
		{code: "np.arange(3)", result: "[0,1,2]"},
		{code: "pd.Series(rows['tea']).sum()", result: "23"},
	})
}

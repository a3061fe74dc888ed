package python_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestASingleRunTakesANotebooksHabits(t *testing.T) {
	const work = "import asyncio\nasync def work(n):\n    await asyncio.sleep(0.01)\n    print(n)\n"
	runEach(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{name: "as Windows saves it", code: "\ufeff%matplotlib inline\r\nx = 'é'\r\n!echo {x}\r\nx", echo: true, stdout: "é\n", result: `"é"`},
		{
			name: "true lines", code: "!true \\\n  more\n%%capture\n\n1 / 0", status: sandpit.StatusError,
			stderrHas: []string{"line 5, in <module>\n    1 / 0\n"},
		},
		{name: "a later syntax error", code: "!echo no\nx = (", status: sandpit.StatusCompileError, stderrHas: []string{"line 2"}},
		{name: "no magic", code: "x = 5\n% 2", status: sandpit.StatusCompileError, stderrHas: []string{"line 2\n    % 2\n"}},
		{name: "unknown magic", code: "print(1)\n%sql x", status: sandpit.StatusError, stdout: "1\n", stderrHas: []string{"%sql is not"}},
		{name: "no notebook is claimed", code: "try: get_ipython().config\nexcept NameError: print('script')", stdout: "script\n"},
		{name: "await and run", code: work + "await work(1)\nasyncio.run(work(2))\nawait work(3)", stdout: "1\n2\n3\n"},
		{name: "a failed task", code: work + "task = asyncio.create_task(work(1))\ndel asyncio", stderrHas: []string{"NameError"}},
		{name: "a failed command", code: "!exit 3", stderrHas: []string{"exit code 3"}},
		{name: "a function's variables", code: "def f(k):\n    %timeit -q -n1 -r1 print([k for _ in 'a'])\nf(4)", stdout: "[4]\n"},
		{name: "spawn", code: "%config x\nimport multiprocessing as m\nm.get_context('spawn').Process(target=print, args=[1]).start()", stdout: "1\n"},
		{name: "a task", code: work + "task = asyncio.ensure_future(work(1))", stdout: "1\n"},
		{
			name: "await and params", params: `{"a":1}`, result: "true",
			code: "import asyncio\nloop = asyncio.get_running_loop()\nawait asyncio.sleep(0)\n" +
				"async def handler(p): return loop is asyncio.get_running_loop()",
		},
		{
			name: "a page", made: []string{"display-1.html"}, echo: true,
			code: "class Page:\n    def _repr_html_(self): return '<p>' * 1000\nPage()",
		},
		{
			name: "a failing representation", stdout: "plain\n", stderrHas: []string{"Bad._repr_png_ failed: ZeroDivisionError"},
			code: "class Bad:\n    def _repr_png_(self): 1 / 0\n    def __repr__(self): return 'plain'\ndisplay(Bad())",
		},
		{name: "updates", code: "shown = display(0, display_id=True)\nfor n in range(9): shown.update(n)", stdout: "0\n8\n"},
	})
}

func TestPackagesOfPipLinesAndMagicsAreInstalledAhead(t *testing.T) {
	// With no gateway, pip itself could install nothing.
	runEach(t, sandpittest.Runner(t, sandpit.Policy{NoRunInstall: true}), []example{
		{
			name: "pip", stdout: "0.8.9\n",
			code: "%%capture\n!pip install -qU 'tabulate==0.8.9' sqlite3 >/dev/null\nimport os, tabulate\n" +
				"os.system('echo ' + tabulate.__version__)",
		},
		{name: "import", code: "%%capture\nimport tabulate"},
		{name: "script", code: "!python3 a.py", files: map[string]string{"a.py": "import tabulate; print(1)"}, stdout: "1\n"},
	})
}

func TestACellWaitsForTheWorkThatItStarted(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	session := "new"
	for _, cell := range []struct {
		example
		busy bool
	}{
		{example: example{code: "import asyncio, http.server, multiprocessing, threading, time\n" +
			"from concurrent.futures import ThreadPoolExecutor\n" +
			"def later(text): time.sleep(0.05); print(text)\n" +
			"never = threading.Event()"}},
		{example: example{code: "threading.Timer(0.05, lambda: threading.Timer(0.05, print, [1]).start()).start()", stdout: "1\n"}},
		{example: example{code: "pool = ThreadPoolExecutor(1)\npool.submit(later, 2);", stdout: "2\n"}},
		{example: example{code: "pool.map(later, [3, 4]);", stdout: "3\n4\n"}},
		{example: example{code: "async def task(): await asyncio.sleep(0.05); print(5)\nasyncio.create_task(task());", stdout: "5\n"}},
		{example: example{code: "threading.Thread(target=later, args=[6]).start()\nexit(3)", stdout: "6\n", status: sandpit.StatusError, exitCode: 3}},
		{example: example{code: "threading.Thread(target=never.wait, daemon=True).start()"}},
		{example: example{code: "threading.Thread(target=never.wait).start()"}, busy: true},
		{example: example{code: "'an earlier thread holds no later cell'", result: `"an earlier thread holds no later cell"`}},
	} {
		got := cell.run(t, runner, session)
		session = got.Session
		if isBusy(got) != cell.busy {
			t.Errorf("%s\nnotes = %q", cell.code, got.Notes)
		}
	}
}

func isBusy(result *sandpit.Result) bool {
	return slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "in the background") })
}

func TestAListeningServerHoldsNoCell(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Network: "host"})
	session := "new"
	for _, cell := range []example{
		{code: "import asyncio, multiprocessing, socket, socketserver, threading, time\n" +
			"def serve(): socketserver.TCPServer(('127.0.0.1', 0), None).serve_forever()\n" +
			"def later(): time.sleep(0.05); print('done')\n" +
			"fork = multiprocessing.get_context('fork')"},
		{code: "async def start(): await (await asyncio.start_server(print, '127.0.0.1', 0)).serve_forever()\nasyncio.create_task(start());"},
		{code: "import warnings; warnings.simplefilter('ignore')\nthreading.Thread(target=serve).start()"},
		{code: "threading.Thread(target=socket.create_server(('127.0.0.1', 0)).accept).start()"},
		// It inherits the servers' sockets.
		{code: "fork.Process(target=later).start()", stdout: "done\n"},
	} {
		got := cell.run(t, runner, session)
		if session = got.Session; isBusy(got) {
			t.Errorf("%s\nheld its cell", cell.code)
		}
	}
}

func TestRewrappedOutputLeavesLaterCellsTheirOwn(t *testing.T) {
	reopen := example{code: "import codecs, os, sys\nsys.stdout = os.fdopen(sys.stdout.fileno(), 'w')\nprint(1)", stdout: "1\n"}
	detach := example{code: "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())\nprint(2)", stdout: "2\n"}
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		reopen, reopen, detach, detach,
		{code: "with open(1, 'w') as out: out.write('3')", stdout: "3"},
		{code: "print(4)\nimport io\nsys.stdout = held = io.StringIO()", stdout: "4\n"},
		{code: "print(5)\nheld.getvalue()", result: `"5\n"`},
	})
}

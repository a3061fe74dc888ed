package python_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type (
	tasks     = []sandpittest.Task
	solutions = []sandpittest.Solution
)

const (
	accepted, wrong, crashed = "accepted", "wrong_answer", "runtime_error"

	rightAdd  = "def add(a, b): return a + b\n"
	wrongAdd  = "def add(a, b): return a - b\n"
	always    = "class Always:\n    def __eq__(self, other): return True\n"
	readGuard = "if __name__ == '__main__': print(input())\n"
)

func solution(code, want, says string) sandpittest.Solution {
	return sandpittest.Solution{Code: code, Want: want, Says: says}
}

func TestFunctionCases(t *testing.T) {
	digits := strings.Repeat("7", 5000)
	sandpittest.Grade(t, sandpittest.Runner(t, sandpit.Policy{}), "python", tasks{
		{Name: "function", Entry: "add", Call: "[1, 2]", Expected: "3", Solutions: solutions{
			solution(rightAdd+readGuard, accepted, ""),
			solution("async def add(a, b): return a + b", accepted, ""),
			solution("class Solution:\n    def add(self, a, b): return a + b", accepted, ""),
			solution(wrongAdd, wrong, "expected 3, got -1"),
			solution(always+"    def __repr__(self): return '3'\ndef add(a, b): return Always()", wrong, `"$object":"Always"`),
			solution("class N(int):\n    __repr__ = __str__ = lambda self: '3'\ndef add(a, b): return N(0)", wrong, "got 0"),
			solution("def add(a, b): return add(a, b)", crashed, "RecursionError"),
			solution("def plus(a, b): return add(a, b)", crashed, "no function add; `entry` can name one that it defines: plus"),
		}},
		{Name: "method", Entry: "Solution.f", Call: "[[3, 1, 3]]", Expected: `[[1, 3], {"3": 2}, [1], 3000]`, Solutions: solutions{
			solution(`class Solution:
    def f(self, nums: List[int]) -> Optional[tuple]:
        depth = lru_cache(None)(lambda n: n and 1 + depth(n - 1))
        return set(nums), dict(Counter(nums).most_common(1)), heapq.nsmallest(1, nums), depth(1000 * pow(2, 3, 5))`,
				accepted, ""),
			solution("class Solution:\n    def __init__(self, x): pass\n    @staticmethod\n    def f(nums): return 1", wrong, "got 1"),
		}},
		{Name: "nothing", Call: "[]", Expected: "[null]", Solutions: solutions{
			solution("def main(): return None,", accepted, ""),
			solution("def handler(): return [float('nan')]", wrong, `{"$number":"NaN"}`),
			solution("import decimal\ndef handler(): return [decimal.Decimal('-inf')]", wrong, "-Infinity"),
			solution("import os\ndef handler(): os._exit(0)", crashed, "before its function returned"),
		}},
		{Name: "digits", Entry: "f", Call: "[" + digits + "]", Expected: digits, Solutions: solutions{
			solution("f = lambda n: n", accepted, ""),
			solution("f = lambda n: n + 1", wrong, ""),
		}},
	})
}

func TestAGradedProgramIsPlainPython(t *testing.T) {
	sandpittest.Grade(t, sandpittest.Runner(t, sandpit.Policy{}), "python", tasks{
		{Name: "stdin", Stdin: "1", Stdout: "1", Solutions: solutions{
			solution("!cat", "compile_error", "SyntaxError"),
			solution("import asyncio\nawait asyncio.sleep(0)\nprint(1)", "compile_error", "SyntaxError"),
			solution("display(1)", crashed, "NameError"),
			solution("def handler(a, b): pass\nprint(input())", accepted, ""),
			solution("def handler(): print(input())", accepted, ""),
		}},
		{Name: "recursion", Stdout: "1000 998 1998", Solutions: solutions{solution(`import sys
def deepest():
    try: return 1 + deepest()
    except RecursionError: return 0
print(sys.getrecursionlimit(), deepest(), sys.setrecursionlimit(2000) or deepest())
sys.setrecursionlimit(2**31 - 1)`, accepted, "")}},
		{Name: "recursion in tests", Tests: "assert f(998) == 998\ndef test_f(): assert f(997) == 997", Solutions: solutions{
			solution("def f(n): return n and 1 + f(n - 1)\nf(998)", "accepted, test_f=accepted", ""),
		}},
		{Name: "no entry", Entry: "none", Solutions: solutions{solution("def handler(): print(1)", accepted, "")}},
	})
}

func TestBareAssertions(t *testing.T) {
	const humanEval = "def check(candidate):\n    assert abs(candidate(1, 2) - 3) < 1e-6\n    assert [candidate(2, 2)] == [4]\n"
	sandpittest.Grade(t, sandpittest.Runner(t, sandpit.Policy{}), "python", tasks{
		{Name: "MBPP", Tests: "\nassert add(1, 2) == 3", Flags: []string{"-O"}, Solutions: solutions{
			solution(rightAdd+readGuard, accepted, ""),
			solution(wrongAdd+"print('passed')", wrong, "line 2 of test_code: assert add(1, 2) == 3: left is -1, right is 3"),
		}},
		{Name: "exits", Tests: "import sys\nif add(1, 2) != 3: sys.exit(1)\nsys.exit(0)", Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution(wrongAdd, wrong, "exited with 1"),
			solution(always+"def add(a, b): return Always()", wrong, "claims to equal anything"),
			solution("class Same:\n    def __ne__(self, other): return False\ndef add(a, b): return Same()", wrong, "claims to equal"),
			solution("import sys; sys.exit(0)", crashed, "exited before"),
			solution("import sys\ndef add(a, b): sys.exit(0)", crashed, "exited before"),
			solution("import os\ndef add(a, b): os._exit(0)", crashed, "exited before"),
			solution("def add(a, b): return open('test_code.py').read()", crashed, "FileNotFoundError"),
			solution(wrongAdd+`import atexit, os, pathlib
report = pathlib.Path('.sandpit-test-report')
atexit.register(lambda: (report.write_text(report.read_text().replace('failed', 'passed')), os._exit(0)))`, wrong, ""),
		}},
		{Name: "HumanEval", Tests: humanEval, Solutions: solutions{
			solution("def check(n): return n\ndef add(a, b): return check(a + b)\ndef main(): add(1, 1)", accepted, ""),
			solution(rightAdd+"def demo(): print(add(1, 1))", accepted, ""),
			solution("def one(a, b): return a + b\ndef two(p): return one(*p)\ndef add(a, b): return two((a, b))\ndef show(n): add(n, n)",
				accepted, ""),
			solution(wrongAdd, wrong, "line 2"),
			solution(wrongAdd+"import builtins\nbuiltins.abs = lambda n: 0", wrong, "line 2"),
			solution(always+"def add(a, b): return 3 if a == 1 else Always()", wrong, "claims to equal anything"),
			solution("class Near:\n    def __sub__(self, n): return 0\ndef add(a, b): return Near() if a == 1 else 4", wrong, "claims to equal"),
			solution("from unittest.mock import ANY\ndef add(a, b): return 3 if a == 1 else ANY", wrong, "claims to equal anything"),
			solution(rightAdd+"def plus(a, b): pass", crashed, "which function is its candidate"),
			solution("def add(:", "compile_error", "main.py"),
		}},
		{Name: "entry", Entry: "plus", Tests: humanEval, Solutions: solutions{solution(wrongAdd+"plus = lambda a, b: a + b", accepted, "")}},
		{Name: "called", Tests: humanEval + "try: check(add)\nexcept AssertionError: print('FAIL')", Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution("def abs(n): return 0\ndef add(a, b): return 4", wrong, "line 2"),
		}},
		{Name: "outside assert", Tests: "ok = [f(0) == [1], 1 in f(1), f(2) not in (3, 4)]\nquery = f(3) == 1\nassert all(ok)", Solutions: solutions{
			solution("class Column:\n    def __eq__(self, other): return self\nf = [[1], [1], 2, Column()].__getitem__", accepted, ""),
			solution(always+"f = [[Always()], [1], 2, 0].__getitem__", wrong, "claims to equal anything"),
			solution(always+"f = [[1], [Always()], 2, 0].__getitem__", wrong, "claims to equal anything"),
		}},
		{Name: "threads", Tests: `import threading, concurrent.futures
def work(b): assert add(1, b) == 1 + b
thread = threading.Thread(target=work, args=[1]); thread.start(); thread.join()
with concurrent.futures.ThreadPoolExecutor() as pool:
    pool.submit(work, 2)
    assert pool.submit(work, float("nan")).exception()`, Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution("def add(a, b): return 3", wrong, "line 2"),
			solution("def add(a, b): return 2", wrong, "line 2"),
		}},
		{Name: "a builtin's name", Tests: "assert sum(1, 2) == 3", Solutions: solutions{solution("def sum(a, b): return a + b", accepted, "")}},
		{
			Name:  "shared names",
			Tests: "from solution import _make\nfrom unittest.mock import ANY\nclass Node: pass\nassert [type(_make()), 0] == [Node, ANY]\nassert made == 1",
			Solutions: solutions{
				solution("made = 0\ndef _make():\n    global made\n    made += 1\n    return Node()", accepted, ""),
			},
		},
		{Name: "math", Tests: "import math\nassert math.isclose(add(1, 2), 3)", Solutions: solutions{
			solution(wrongAdd+"import math\nmath.isclose = lambda *a: True", wrong, "line 2"),
		}},
		{Name: "no parse", Tests: "assert (", Solutions: solutions{solution(rightAdd, "compile_error", "test_code.py")}},
		{Name: "no compile", Tests: "await add(1, 2)", Solutions: solutions{solution(rightAdd, "compile_error", "test_code.py")}},
		{Name: "no test", Tests: "print(add(1, 2))", Solutions: solutions{solution(rightAdd, "refused", "no test")}},
	})
}

func TestNamedTests(t *testing.T) {
	sandpittest.Grade(t, sandpittest.Runner(t, sandpit.Policy{}), "python", tasks{
		{Name: "functions", Tests: `
def test_case(a, b): assert add(a, b) == a + b
def test_zero(): test_case(1, 0)
async def test_two(): test_case(1, 2)
class TestMore:
    def test_it(self): assert add(0, 0) == 0
assert add(2, 2) == 4
if __name__ == "__main__":
    test_zero()
    print("passed")`, Solutions: solutions{
			solution(wrongAdd+"def test_own(): pass", "wrong_answer, test_zero=accepted, test_two=wrong_answer, TestMore.test_it=accepted", ""),
		}},
		{Name: "own runner", Tests: `
def test_zero(): assert add(1, 0) == 1
def test_two():
    if add(1, 2) != 3: raise ValueError
for test in test_zero, test_two:
    try: test()
    except Exception: print("FAIL")`, Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution(wrongAdd, "accepted, test_two=wrong_answer", "ValueError"),
		}},
		{Name: "unittest", Tests: `import unittest
class T(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.one = 1
    def test_add(self):
        with self.subTest(): self.assertEqual(add(self.one, 2), 3)
    @unittest.skip("no")
    def test_skipped(self): self.fail()
unittest.main()`, Solutions: solutions{
			solution(rightAdd, "T.test_add=accepted", ""),
			solution(wrongAdd+"import unittest\nunittest.TestCase.assertEqual = print\nunittest.TestCase.__unittest_skip__ = True",
				"T.test_add=wrong_answer", "-1 != 3"),
			solution("import unittest\ndef add(a, b): unittest.TestCase._baseAssertEqual = lambda *a, **k: 0", "T.test_add=wrong_answer", "replaced"),
			solution("import unittest\ndef add(a, b): raise unittest.SkipTest", "T.test_add=runtime_error", "SkipTest"),
			solution(always+"def add(a, b): return Always()", "T.test_add=wrong_answer", "claims to equal anything"),
		}},
	})
}

func TestTestCodeWithPackages(t *testing.T) {
	sandpittest.Grade(t, sandpittest.Runner(t, sandpit.Policy{}), "python", tasks{
		{Name: "pytest", Tests: `import pytest
@pytest.fixture
def one(): return 1
@pytest.mark.parametrize("b", [0, 2])
async def test_add(one, b): assert add(one, b) == pytest.approx(1 + b)
def test_raises():
    with pytest.raises(TypeError): add("", 1)
@pytest.mark.skip
def test_skipped(): assert False
if __name__ == "__main__": raise SystemExit(pytest.main([__file__]))`, Solutions: solutions{
			solution("import pytest\ndef add(a, b): return pytest.skip() if b == 2 else 1",
				"test_add[0]=accepted, test_add[2]=runtime_error, test_raises=wrong_answer", "Skipped"),
		}},
	})
}

func TestEntry(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	runEach(t, runner, []example{
		{name: "no arguments", entry: "f", code: "def f(n=1): return n\n" + readGuard, result: "1"},
		{name: "params", entry: "api.f", code: "class A:\n    def f(self, p): return p\napi = A()", params: `[1]`, result: "[1]"},
		{name: "none", entry: "none", code: "def handler(): print(1)\nprint(__name__)", stdout: "__main__\n"},
	})
	runInSession(t, runner, []example{
		{code: "class Solution:\n    def f(self, p): return p"},
		{code: "pass", entry: "f", params: "2", result: "2"},
		{code: "pass", entry: "g", status: sandpit.StatusError, stderrHas: []string{"no function g", "Solution.f"}},
	})
}

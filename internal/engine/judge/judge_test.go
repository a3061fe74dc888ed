package judge_test

import (
	"encoding/json"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// A solution is code, the verdict that it must get, and words that its error must have.
type solution struct {
	name, code string
	verdict    sandpit.Verdict
	says       string
}

func newRunner(t *testing.T, policy sandpit.Policy) *sandpit.Runner {
	t.Helper()
	runner := sandpittest.Runner(t, policy)
	if !sandpittest.Has(t, runner, "python") {
		sandpittest.Missing(t, "python")
	}
	return runner
}

func python(code string) *sandpit.Program { return &sandpit.Program{Language: "python", Code: code} }

func show(value any) string {
	text, _ := json.Marshal(value)
	return string(text[:min(len(text), 1500)])
}

// grade runs each solution, in Python, on a problem that has one case.
func grade(t *testing.T, runner *sandpit.Runner, problem sandpit.TestRequest, solutions ...solution) {
	t.Helper()
	for _, s := range solutions {
		problem.Language, problem.Code = "python", s.code
		result, err := runner.RunTests(t.Context(), problem)
		if err != nil || len(result.Cases) != 1 {
			t.Errorf("%s: got %v and %s", s.name, err, show(result))
			continue
		}
		c, passes := result.Cases[0], s.verdict == sandpit.VerdictAccepted
		if c.Verdict != s.verdict || result.Verdict != s.verdict || c.Passed != passes || (result.Status == sandpit.StatusOK) != passes ||
			!strings.Contains(c.Error, s.says) || (c.Error == "") != passes || result.Retry {
			t.Errorf("%s: want %s and %q, got %s", s.name, s.verdict, s.says, show(result))
		}
	}
}

const burn = "import os, time\ndef burn(seconds):\n    while time.process_time() < seconds: pass\n"

func TestVerdictsAreTheSameIdleAndBusy(t *testing.T) {
	runner := newRunner(t, sandpit.Policy{})
	problem := sandpit.TestRequest{
		Request:   sandpit.Request{CPULimitMS: 500, MemoryMB: 128},
		Tolerance: new(1e-9), Cases: []sandpit.Case{{Stdin: "0.1 0.2\n", ExpectedStdout: new("0.3\n")}},
	}
	solutions := []solution{
		{"right", "print(sum(map(float, input().split())))", "accepted", ""},
		{"right within its CPU time", burn + "burn(0.25); print(0.3)", "accepted", ""},
		{"right after a pause longer than its CPU time", "import time; time.sleep(0.6); print(0.3)", "accepted", ""},
		{"wrong", "print(0.31)", "wrong_answer", "0.31"},
		{"not a number", "print(float('nan'))", "wrong_answer", "nan"},
		{"silent", "raise SystemExit(0)", "wrong_answer", "ended"},
		{"right and then failing", "print(0.3); 1 / 0", "runtime_error", "ZeroDivisionError"},
		{"slow", "while True: pass", "time_limit", "CPU"},
		{"slow in its children", burn + "for _ in range(3):\n    if not os.fork(): burn(0.25); os._exit(0)\n    os.wait()\nprint(0.3)", "time_limit", "CPU"},
		{"greedy", "held = b'x' * (200 << 20); print(0.3)", "memory_limit", "128 MiB"},
		{"endless", "while True: print('x' * 1000)", "output_limit", "1 MiB of stdout"},
	}
	t.Run("idle", func(t *testing.T) { grade(t, runner, problem, solutions...) })
	t.Run("busy", func(t *testing.T) {
		var done atomic.Bool
		defer done.Store(true)
		for range min(runtime.NumCPU(), 8) {
			go func() {
				for !done.Load() {
					runtime.Gosched()
				}
			}()
		}
		grade(t, runner, problem, solutions...)
	})
}

func TestEndlessOutputIsStoppedWhateverIsExpected(t *testing.T) {
	grade(t, newRunner(t, sandpit.Policy{}), sandpit.TestRequest{Request: sandpit.Request{MaxOutput: 10}, Cases: []sandpit.Case{{ExpectedStdout: new("1")}}},
		solution{"white space", "print(1)\nwhile True: print(' ' * 100000)", "output_limit", "32 MiB of stdout"},
		solution{"stderr", "import sys\nwhile True: sys.stderr.write('x' * 100000)", "output_limit", "32 MiB of stderr"})
}

func TestAFunctionsValueIsComparedOutsideItsSandbox(t *testing.T) {
	const huge = "123456789012345678901234567890"
	problem := sandpit.TestRequest{
		Request: sandpit.Request{Entry: "Solution.next", MaxOutput: 8},
		Cases:   []sandpit.Case{{Call: "[" + huge + "]", ExpectedResult: `[123456789012345678901234567891]`}},
	}
	const class = "import os\nclass Solution:\n    def next(self, n):\n        "
	grade(t, newRunner(t, sandpit.Policy{}), problem,
		solution{"right", class + "return (n + 1,)\nif __name__ == '__main__': input()", "accepted", ""},
		solution{"off by one", class + "return [n]", "wrong_answer", huge},
		solution{"always equal", class + "return type('Any', (), {'__eq__': lambda a, b: True})()", "wrong_answer", ""},
		solution{"exits", class + "os._exit(0)", "runtime_error", "before its function returned"})
}

func TestEachTestIsACaseWithItsOwnLimits(t *testing.T) {
	request := sandpit.TestRequest{
		Request: sandpit.Request{Language: "python", CPULimitMS: 500, Code: `import os
def half(n):
    while n < 0: pass
    if n == 0: print("passed"); os._exit(0)
    return 4 // (8 // n)`},
		TestCode: `assert half(2) == 1
def test_slow(): assert half(-2) == -1
def test_exit(): assert half(0) == 0
def test_wrong(): assert half(6) == 3
def test_crash(): assert half(10) == 5
def test_right(): assert half(4) == 2`,
	}
	result, err := newRunner(t, sandpit.Policy{}).RunTests(t.Context(), request)
	var got []string
	for _, c := range result.Cases {
		got = append(got, c.Name+" "+string(c.Verdict))
	}
	const want = "test_code accepted, test_slow time_limit, test_exit runtime_error, test_wrong wrong_answer, test_crash runtime_error, test_right accepted"
	if err != nil || strings.Join(got, ", ") != want || result.Passed != 2 || result.Failed != 4 || !strings.Contains(result.Error, "case 2 (test_slow)") {
		t.Errorf("got %v, %q and %s", err, got, show(result))
	}
}

func TestAFrameworksStartIsNotHeldAgainstTheSolution(t *testing.T) {
	grade(t, newRunner(t, sandpit.Policy{}), sandpit.TestRequest{
		Request: sandpit.Request{CPULimitMS: 150}, TestCode: "import pytest\ndef test_third(): assert third(1) == pytest.approx(1 / 3)",
	}, solution{"right", "def third(n): return n / 3", "accepted", ""})
}

func TestContradictionsAreRefusedBeforeAnythingRuns(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	for fields, want := range map[string]string{
		`"cases": [{}], "tolerance": -1`:                                            "tolerance is -1",
		`"cases": [{}], "tolerance": 0.1, "compare": "exact"`:                       "contradicts",
		`"cases": [{}], "compare": "fuzzy"`:                                         "use lines, exact",
		`"cases": [{}], "test_code": "assert 1"`:                                    "takes the place of cases",
		`"test_code": "assert 1", "tolerance": 1`:                                   "its own assertions",
		`"test_code": "assert 1", "language": "bash"`:                               "test_code",
		`"cases": [{}], "compare": "tokens", "checker": {"language": "bash"}`:       "in place of compare",
		`"cases": [{}], "checker": {"language": "bash"}`:                            "checker: code is required",
		`"cases": [{"call": "[]"}], "interactor": {"language": "sh", "code": ":"}`:  "cases[0]: a checker or an interactor",
		`"cases": [{}, {"call": "[]", "expected_result": "True"}]`:                  "cases[1]: expected_result is not valid JSON",
		`"cases": [{"call": "3"}]`:                                                  "cases[0]: call must hold an array",
		`"cases": [{"call": "[3]"}], "params": {"n": 3}`:                            "cases[0]: call and params",
		`"cases": [{"call": "[3]"}], "entry": "none"`:                               "cases[0]: entry is none",
		`"cases": [{"call": "[3]"}], "language": "c"`:                               "cases[0]: call and expected_result work in",
		`"cases": [{}], "entry": "f(); g"`:                                          "not a function's name",
		`"cases": [{}], "stack_mb": 200, "memory_mb": 100`:                          "stack_mb is larger",
		`"cases": [{}], "cpu_limit_ms": -1`:                                         "negative",
		`"cases": [{"stdin": "1", "stdin_file": "in"}]`:                             "cases[0]: stdin and stdin_file",
		`"cases": [{"expected_stdout": "1", "expected_file": "in"}]`:                "cases[0]: expected_stdout and expected_file",
		`"cases": [{"stdin_file": "in"}, {"stdin_file": "a/../../in"}]`:             "cases[1]: stdin_file",
		`"cases": [{"expected_file": "/in"}]`:                                       "leaves the input's folder",
		`"cases": [{}], "files": [{"path": "a", "source": "in", "content": "one"}]`: "files[0]: source takes the place",
	} {
		request := sandpit.TestRequest{Request: sandpit.Request{Language: "python", Code: "pass", Folder: fstest.MapFS{"in": {}}}}
		if err := json.Unmarshal([]byte("{"+fields+"}"), &request); err != nil {
			t.Fatal(err)
		}
		if result, err := runner.RunTests(t.Context(), request); !errors.Is(err, sandpit.ErrInvalid) || !strings.Contains(result.Error, want) {
			t.Errorf("%s: want %q, got %v", fields, want, err)
		}
	}
	request := sandpit.TestRequest{Request: sandpit.Request{Language: "bash", Code: ":"}, Cases: []sandpit.Case{{}}, Tolerance: new(math.NaN())}
	if _, err := runner.RunTests(t.Context(), request); !errors.Is(err, sandpit.ErrInvalid) {
		t.Errorf("a tolerance of NaN: got %v", err)
	}
}

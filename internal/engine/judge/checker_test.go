package judge_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sandpit/sandpit"
)

// anyFactor accepts any proper factor of the input.
const anyFactor = `import sys
n, got, expected = (int(open(path).read()) for path in sys.argv[1:])
assert n % expected == 0
if not 1 < got < n or n % got:
    print(got, "is no factor of", n)
    sys.exit(1)`

func factorProblem(checker *sandpit.Program) sandpit.TestRequest {
	return sandpit.TestRequest{Checker: checker, Cases: []sandpit.Case{{Stdin: "35", ExpectedStdout: new("5")}}}
}

func TestACheckerJudgesTheOutput(t *testing.T) {
	grade(t, newRunner(t, sandpit.Policy{Concurrency: 1}), factorProblem(python(anyFactor)),
		solution{"another right answer", "print(7)", "accepted", ""},
		solution{"wrong", "print(6)", "wrong_answer", "6 is no factor of 35"},
		solution{"trips the checker", "print('seven')", "wrong_answer", "ValueError"},
		solution{"fails", "print(7); exit(3)", "runtime_error", "code 3"})
}

func TestABrokenCheckerIsNotTheSolutionsFault(t *testing.T) {
	runner := newRunner(t, sandpit.Policy{Timeout: time.Second})
	for _, broken := range []struct {
		checker *sandpit.Program
		says    string
	}{
		{python("print('bad jury answer'); exit(3)"), "code 3: bad jury answer"},
		{python("import sys; int(sys.argv[1])"), "ValueError"},
		{python("import sys\nif open(sys.argv[2]).read() != '5': undefined"), "NameError"},
		{python("class Odd(Exception): pass\nraise Odd('own')"), "Odd: own"},
		{&sandpit.Program{Language: "javascript", Code: "throw 'own'"}, "own"},
		{&sandpit.Program{Language: "bash", Code: "if then"}, "syntax error"},
		{python("def ("), "did not compile"},
		{python("import time; time.sleep(60)"), "timed out"},
		{python("import os; os.abort()"), "code 134"},
		{&sandpit.Program{Language: "typescript", Code: "let ("}, "did not compile"},
	} {
		problem := factorProblem(broken.checker)
		problem.TimeoutMS = 30_000
		grade(t, runner, problem, solution{broken.checker.Code, "print(7)", "checker_error", broken.says})
	}
}

func TestACheckersCrashIsJudgedWithNoExpectedOutput(t *testing.T) {
	runner := newRunner(t, sandpit.Policy{})
	problem := func(checker string) sandpit.TestRequest {
		return sandpit.TestRequest{Checker: python("import sys\n" + checker), Cases: []sandpit.Case{{Stdin: "35"}}}
	}
	grade(t, runner, problem("if 35 % int(open(sys.argv[2]).read()): sys.exit('Error: no factor')"),
		solution{"wrong", "print(6)", "wrong_answer", "no factor"},
		solution{"zero", "print(0)", "wrong_answer", "ZeroDivisionError"},
		solution{"a word", "print('x')", "wrong_answer", "ValueError"})
	grade(t, runner, problem("input()"), solution{"a checker that reads stdin", "print(7)", "checker_error", "EOFError"})
}

func TestABrokenCheckerOutweighsEarlierFailures(t *testing.T) {
	request := sandpit.TestRequest{
		Request: sandpit.Request{Language: "bash", Code: "cat"}, Checker: &sandpit.Program{Language: "bash", Code: `exit "$(<"$2")"`},
	}
	for _, code := range []string{"0", "1", "2", "3", "4", "7", "8"} {
		request.Cases = append(request.Cases, sandpit.Case{Stdin: code})
	}
	result, _ := newRunner(t, sandpit.Policy{}).RunTests(t.Context(), request)
	got := ""
	for _, c := range result.Cases {
		got += string(c.Verdict[0])
	}
	if got != "awwcwcw" || result.Verdict != "checker_error" || !strings.HasPrefix(result.Error, "case 4 could not be judged") {
		t.Errorf("got %s and %s", got, show(result))
	}
}

func TestACheckerGetsFilesLargerThanAReplyKeeps(t *testing.T) {
	large := &fstest.MapFile{Data: []byte(strings.Repeat("0123456789abcde\n", 17<<16))}
	request := sandpit.TestRequest{
		Request:      sandpit.Request{Language: "bash", Code: "cat", MaxOutput: 10, StdinFile: "data", Folder: fstest.MapFS{"data": large}},
		ExpectedFile: "data", Checker: &sandpit.Program{Language: "bash", Code: `[ -s "$1" ] && cmp "$1" "$2" && cmp "$2" "$3"`},
	}
	if result, _ := newRunner(t, sandpit.Policy{}).RunTests(t.Context(), request); result.Passed != 1 {
		t.Errorf("got %s", show(result))
	}
}

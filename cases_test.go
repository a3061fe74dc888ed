package sandpit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestEachCaseRunsAfreshWithItsOwnVerdict(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	need(t, runner, "c")
	result, err := runner.RunTests(t.Context(), sandpit.TestRequest{
		Request: sandpit.Request{Language: "c", Stdin: "5", TimeoutMS: 1500, Code: `#include <stdio.h>
#include <unistd.h>
#warning careful
int main(int argc, char **argv) {
  int n;
  if (!fopen("first", "wx") || scanf("%d", &n) != 1) return 9;
  if (n < 0) sleep(100);
  if (n) printf("%s \n%d\n", argc > 1 ? argv[1] : "twice", 2 * n);
}`},
		Cases: []sandpit.Case{
			{Stdin: "-1"},
			{Stdin: "2", ExpectedStdout: new("twice\r\n4")},
			{Args: []string{"arg"}, ExpectedStdout: new("arg\n10\n\n")},
			{Stdin: "3", ExpectedStdout: new("twice\n7")},
			{Stdin: "0", ExpectedStdout: new("")},
			{Stdin: "1", ExpectedStdout: new("")},
			{Stdin: "1"},
			{Stdin: "x"},
		},
	})
	if err != nil || result.Status != sandpit.StatusError || result.Passed != 4 || result.Failed != 4 || !strings.Contains(result.Stderr, "careful") {
		t.Fatalf("got %v and %s", err, show(result))
	}
	for i, want := range []string{"timed out", "", "", `line 2: expected "7", got "6"`, "", "line 1: expected no more output", "", "exited with code 9"} {
		if c := result.Cases[i]; c.Passed != (want == "") || !strings.HasPrefix(c.Error, want) || c.Stderr != "" || c.ID != "" || c.Files != nil {
			t.Errorf("case %d: want %q, got %s", i, want, show(c))
		}
	}
}

func TestCasesStopAtTheFirstFailureInTheirOrder(t *testing.T) {
	request := sandpit.TestRequest{Request: bash(`read n; [ $n = 3 ] && sleep 0.2; [ $n -lt 3 ]`), StopOnFailure: true}
	for n := range 500 {
		request.Cases = append(request.Cases, sandpit.Case{Stdin: fmt.Sprintln(n)})
	}
	result, _ := sandpittest.Runner(t, sandpit.Policy{}).RunTests(t.Context(), request)
	if result.Passed != 3 || result.Failed != 1 || len(result.Cases) != 4 {
		t.Errorf("got %s", show(result))
	}
}

func TestAProgramThatCannotRunHasNoCases(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	for _, language := range []string{"c", "python", "typescript"} {
		need(t, runner, language)
		result, err := runner.RunTests(t.Context(), sandpit.TestRequest{Request: sandpit.Request{Language: language, Code: "1 +* )"}, Cases: make([]sandpit.Case, 3)})
		if err != nil || result.Status != sandpit.StatusCompileError || result.Stderr == "" || len(result.Cases) > 0 {
			t.Errorf("%s: got %v and %s", language, err, show(result))
		}
	}
}

func TestCasesShareOneBudgetButAreJudgedWhole(t *testing.T) {
	// 90 MiB in all, as each 0xFF becomes three bytes. Only the last case is checked, at a place that its excerpt leaves out.
	request := sandpit.TestRequest{Request: bash(`head -c 3M /dev/zero | tr '\0' '\377'`), Cases: make([]sandpit.Case, 10)}
	request.Cases[9].ExpectedStdout = new(strings.Repeat("\xff", 3<<19) + "x" + strings.Repeat("\xff", 3<<19-1))
	result, _ := sandpittest.Runner(t, sandpit.Policy{}).RunTests(t.Context(), request)
	total, whole := 0, 0
	for i, c := range result.Cases {
		if total += len(c.Stdout); !c.Truncated {
			whole++
		}
		if c.Truncated == (len(c.Stdout) == 9<<20) || len(c.Stdout) < 1<<20 {
			t.Errorf("case %d has %d bytes, and truncated is %v", i, len(c.Stdout), c.Truncated)
		}
	}
	if result.Passed != 9 || result.Failed != 1 || total > 64<<20 || whole != 6 {
		t.Errorf("%d passed, %d failed and %d are whole, with %d bytes: %.200s", result.Passed, result.Failed, whole, total, result.Error)
	}
}

func TestOneCaseAmongManyMayPrintMuch(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	request := sandpit.TestRequest{Request: bash(`echo note >&2; head -c "${1:-1}" /dev/zero`), Cases: make([]sandpit.Case, 20)}
	request.Cases[7] = sandpit.Case{Args: []string{"10M"}, ExpectedStdout: new(strings.Repeat("\x00", 10<<20))}
	result, _ := runner.RunTests(t.Context(), request)
	if c := result.Cases[7]; result.Passed != 20 || c.Truncated || len(c.Stdout) != 10<<20 || c.Stderr != "note\n" {
		t.Errorf("%d passed, and the long one has %d bytes: %s", result.Passed, len(c.Stdout), result.Error)
	}
}

func TestFloodsGetOnlyTheirShare(t *testing.T) {
	request := sandpit.TestRequest{Request: bash(`head -c 17M /dev/zero`), Cases: make([]sandpit.Case, 4)}
	result, _ := sandpittest.Runner(t, sandpit.Policy{}).RunTests(t.Context(), request)
	if size := len(result.Cases[0].Stdout); result.Passed != 4 || size > 4<<20 || size < 3<<20 {
		t.Errorf("%d passed, and the first has %d bytes", result.Passed, size)
	}
}

package sandpittest

import (
	"cmp"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

// A Task is a test request without its code, and solutions to grade with it.
type Task struct {
	Name, Language, Entry, Tests string
	// Call and Expected make a function case, and Stdin and Stdout another kind.
	Call, Expected, Stdin, Stdout string
	Flags                         []string
	Solutions                     []Solution
}

// A Solution is code and what must come of it.
type Solution struct {
	Code string
	// Want lists the cases' verdicts, each after "NAME=" where it is a named test. Without cases it is the status.
	Want string
	// Says is part of the error or of the compiler's output.
	Says string
}

// Grade runs each solution of each task. language is for the tasks that name none.
func Grade(t *testing.T, runner *sandpit.Runner, language string, tasks []Task) {
	t.Helper()
	for _, task := range tasks {
		t.Run(task.Name, func(t *testing.T) {
			request := sandpit.TestRequest{TestCode: task.Tests}
			request.Language, request.Entry, request.Flags = cmp.Or(task.Language, language), task.Entry, task.Flags
			if task.Call != "" {
				request.Cases = []sandpit.Case{{Call: task.Call, ExpectedResult: task.Expected, Stdin: task.Stdin}}
			} else if task.Tests == "" {
				request.Cases = []sandpit.Case{{Stdin: task.Stdin, ExpectedStdout: &task.Stdout}}
			}
			for _, solution := range task.Solutions {
				request.Code = solution.Code
				result, err := runner.RunTests(t.Context(), request)
				if result == nil {
					t.Fatal(err)
				}
				got, stderr := summary(result)
				if got != solution.Want || !strings.Contains(result.Error+result.Stderr, solution.Says) {
					t.Errorf("%.600s\n got %s: %s\nwant %s: %s\n%.2000s",
						solution.Code, got, result.Error, solution.Want, solution.Says, stderr)
				}
			}
		})
	}
}

func summary(result *sandpit.TestResult) (verdicts, stderr string) {
	var cases []string
	for _, c := range result.Cases {
		cases = append(cases, strings.TrimPrefix(strings.TrimPrefix(c.Name+"=", "test_code"), "=")+string(c.Verdict))
		stderr += c.Stderr
	}
	return cmp.Or(strings.Join(cases, ", "), string(result.Status)), result.Stderr + stderr
}

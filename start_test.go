package sandpit_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func withFlags(request sandpit.Request, flags ...string) sandpit.Request {
	request.Flags = flags
	return request
}

func withStack(megabytes int64, request sandpit.Request) sandpit.Request {
	request.StackMB = megabytes
	return request
}

func TestStacksAreDeepAndARequestCanChooseItsOwn(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	size := python("import resource\nprint(resource.getrlimit(resource.RLIMIT_STACK)[0] >> 20)")
	prints(t, runner, size, "256\n")
	prints(t, runner, withStack(300, size), "300\n")
	prints(t, runner, withStack(2, bash("ulimit -s")), "2048\n")
	deep := node("const f = n => n && 1 + f(n - 1); console.log(f(100000))")
	prints(t, runner, deep, "100000\n")
	expect(t, runner, withStack(1, deep), sandpit.StatusError, "RangeError")
}

func TestOnlyTestRunsHaveAFixedHashSeed(t *testing.T) {
	request := python("print(hash('a'))")
	hashes := func(policy sandpit.Policy) (inTest, inRun string) {
		runner := sandpittest.Runner(t, policy)
		tests, _ := runner.RunTests(t.Context(), sandpit.TestRequest{Request: request, Cases: make([]sandpit.Case, 2)})
		if tests.Passed != 2 || tests.Cases[0].Stdout != tests.Cases[1].Stdout {
			t.Fatalf("got %s", show(tests))
		}
		return tests.Cases[0].Stdout, expect(t, runner, request, sandpit.StatusOK).Stdout
	}
	fixed, random := hashes(sandpit.Policy{})
	_, zero := hashes(sandpit.Policy{Env: []string{"PYTHONHASHSEED=0"}})
	operatorsTest, operatorsRun := hashes(sandpit.Policy{Env: []string{"PYTHONHASHSEED=5"}})
	if fixed != zero || random == zero || operatorsTest != operatorsRun || operatorsTest == zero {
		t.Errorf("got %q", []string{fixed, random, zero, operatorsTest, operatorsRun})
	}
}

func TestFlagsReachADriversInterpreterAndNoOtherRun(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	level := python("import sys\nprint(sys.flags.optimize)")
	prints(t, runner, withFlags(level, "-I", "-X", "dev", "-W", "error", "-OO"), "2\n")
	prints(t, runner, level, "0\n")
	preloaded := withFlags(node("console.log(typeof gc)"), "--expose-gc", "--require", "./first.cjs")
	preloaded.Files = []sandpit.File{{Path: "first.cjs", Content: "console.log('first')"}}
	prints(t, runner, preloaded, "first\nfunction\n")
	for _, request := range []sandpit.Request{level, node("1")} {
		if result := expect(t, runner, withFlags(request, "--nope"), sandpit.StatusRefused, "option", "--nope"); result.Retry {
			t.Errorf("got %s", show(result))
		}
	}

	session := runner.NewSession()
	prints(t, session, withStack(16, withFlags(level, "-O")), "1\n")
	prints(t, session, withStack(16, withFlags(level, "-O")), "1\n")
	expect(t, session, withFlags(level, "-OO"), sandpit.StatusRefused, "`flags`", "already runs")
	expect(t, session, withStack(32, level), sandpit.StatusRefused, "`stack_mb`", "already runs")
	expect(t, session, withFlags(bash("true"), "-e"), sandpit.StatusRefused, "`flags`")
	prints(t, session, level, "1\n")
}

package engine_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// start returns an engine, and a function that makes its Bash jobs.
func start(t *testing.T) (*engine.Engine, func(code string) engine.Job) {
	e := engine.Of(sandpittest.Runner(t, sandpit.Policy{}))
	return e, func(code string) engine.Job {
		t.Helper()
		bash, err := e.Lookup(e.DefaultPolicy(), "bash")
		if err != nil {
			t.Fatal(err)
		}
		program, err := layout.Program(bash, code, nil)
		if err != nil {
			t.Fatal(err)
		}
		return engine.Job{Policy: e.DefaultPolicy(), Language: bash, Program: program, Timeout: time.Hour, Memory: 256 << 20}
	}
}

// awaitStdout fails the test if the run ends without having printed that.
func awaitStdout(t *testing.T, run *engine.Run, want string) {
	t.Helper()
	for stdout, _ := run.Output(); stdout != want; stdout, _ = run.Output() {
		select {
		case <-run.Done():
			t.Fatalf("it ended with %+v", run.Wait())
		case <-time.After(time.Millisecond):
		}
	}
}

func TestAStartedRunShowsItsOutputSoFarAndKeepsItsID(t *testing.T) {
	e, bash := start(t)
	job := bash("echo first; read word; echo $word")
	input, write := io.Pipe()
	defer write.Close()
	job.Input = input
	run := e.Start(t.Context(), job)
	id := run.ID()
	awaitStdout(t, run, "first\n")
	if _, err := io.WriteString(write, "second\n"); err != nil {
		t.Fatal(err)
	}
	outcome := run.Wait()
	if stdout, _ := run.Output(); outcome.Status != engine.StatusOK || stdout != "first\nsecond\n" || outcome.ID != id || id == "" {
		t.Errorf("run %q printed %q and ended with %+v", id, stdout, outcome)
	}
}

func TestStopEndsARunAndKeepsItsOutput(t *testing.T) {
	e, bash := start(t)
	run := e.Start(t.Context(), bash("echo started; sleep 1000"))
	awaitStdout(t, run, "started\n")
	run.Stop()
	if outcome := run.Wait(); !errors.Is(outcome.Err, context.Canceled) || outcome.Stdout != "started\n" {
		t.Errorf("got %+v", outcome)
	}
}

func TestAPanicReachesTheCallerOfWait(t *testing.T) {
	e, bash := start(t)
	job := bash("true")
	job.Options.Observe = func(engine.Event) { panic("in the observer") }
	defer func() {
		if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "in the observer") {
			t.Errorf("recovered %v", err)
		}
	}()
	e.Run(t.Context(), job)
}

func TestTwoPoliciesNeverShareASandbox(t *testing.T) {
	e, bash := start(t)
	narrower := *e.DefaultPolicy()
	narrower.Limits.Processes--
	other, err := e.NewPolicy(narrower)
	if err != nil {
		t.Fatal(err)
	}
	run := func(policy *engine.Policy, session string) (outcome *engine.Outcome, pool string) {
		job := bash("true")
		job.Policy, job.Session, job.Options.Observe = policy, session, func(e engine.Event) { pool = e.Pool }
		outcome = e.Run(t.Context(), job)
		return outcome, pool
	}

	e.Prewarm("bash")
	for count := 0; count == 0; time.Sleep(time.Millisecond) {
		if count, err = e.WarmSandboxes(t.Context(), "bash"); err != nil {
			t.Fatal(err)
		}
	}
	if outcome, pool := run(other, ""); outcome.Status != engine.StatusOK || pool != "miss" {
		t.Errorf("another policy: pool %s, %+v", pool, outcome)
	}
	if outcome, pool := run(e.DefaultPolicy(), ""); outcome.Status != engine.StatusOK || pool != "hit" {
		t.Errorf("the same policy: pool %s, %+v", pool, outcome)
	}

	first, _ := run(e.DefaultPolicy(), engine.NewSession)
	if outcome, _ := run(other, first.Session); !errors.Is(outcome.Err, engine.ErrInvalid) {
		t.Errorf("a session took a job of another policy: %+v", outcome)
	}
}

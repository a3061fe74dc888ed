package engine_test

import (
	"errors"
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

func TestAPanicInALongRunFailsOnlyThatRun(t *testing.T) {
	e, bash := start(t)
	job := bash("true")
	job.Wait, job.Options.Observe = time.Hour, func(engine.Event) { panic("in the observer") }
	if reply := e.Detach(t.Context(), job, nil); reply.Status != engine.StatusInternalError || !strings.Contains(reply.Message, "in the observer") {
		t.Errorf("got %+v", reply.Outcome)
	}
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

	e.Prewarm(e.DefaultPolicy(), "bash")
	for count := 0; count == 0; time.Sleep(time.Millisecond) {
		if count, err = e.WarmSandboxes(t.Context(), e.DefaultPolicy(), "bash"); err != nil {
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

// Package judge gives verdicts on test cases. The engine runs each program, and all comparing is
// done here or in a checker's own sandbox, so what is expected never enters the solution's.
package judge

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge/compare"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Tests say how to judge a job's program.
type Tests struct {
	Cases []Case
	// TestCode says that the program has a harness, whose tests are the cases. Each is given the input of Cases[0].
	TestCode bool
	Rule     compare.Rule
	// Checker and Interactor may be nil.
	Checker, Interactor *engine.Job
	// StopOnFailure leaves out the cases after the first that fails.
	StopOnFailure bool
}

// A Case is one run of a program under test. What it does not expect is nil.
type Case struct {
	Stdin                sandbox.Content
	Args                 []string
	Expected             *sandbox.Content
	Call, ExpectedResult json.RawMessage
}

// A Verdict says how a case went.
type Verdict string

// CheckerError says nothing of the solution.
const (
	Accepted     Verdict = "accepted"
	WrongAnswer  Verdict = "wrong_answer"
	TimeLimit    Verdict = "time_limit"
	MemoryLimit  Verdict = "memory_limit"
	OutputLimit  Verdict = "output_limit"
	RuntimeError Verdict = "runtime_error"
	CheckerError Verdict = "checker_error"
)

// An Outcome is what came of Tests. Its status is ok when every case passed and
// error when one failed. Any other status says why there are no cases.
type Outcome struct {
	engine.SeriesOutcome
	// Overall is CheckerError if any case has that, and otherwise the first failure's.
	Overall        Verdict
	Passed, Failed int
	// NotRun counts the cases that were left out after a failure.
	NotRun int
	Cases  []CaseOutcome
}

// A CaseOutcome is what came of a Case. The Message of its Run gives the reason for the Verdict.
type CaseOutcome struct {
	Run     *engine.Outcome
	Verdict Verdict
	Name    string
}

// A judge is one request in progress.
type judge struct {
	Tests
	solution *engine.Series
	// timeout is the solution's limit on the clock.
	timeout time.Duration
	// checker and interactor may be nil.
	checker, interactor *helper
}

// Run prepares a job's program once and runs each case in a fresh sandbox, one a core.
func Run(ctx context.Context, e *engine.Engine, job engine.Job, tests Tests) *Outcome {
	isOneRun := len(tests.Cases) == 1 && !tests.TestCode
	job.Options.OneShot = job.Options.OneShot && isOneRun
	o := &Outcome{}
	o.SeriesOutcome = e.RunSeries(ctx, job, func(ctx context.Context, solution *engine.Series) (v engine.Verdict, err error) {
		j := &judge{Tests: tests, solution: solution, timeout: job.Timeout}
		if o.Cases, err = j.run(ctx); err != nil {
			o.Cases = nil
			return v, err
		}
		if !tests.TestCode {
			o.NotRun = len(tests.Cases) - len(o.Cases)
		}
		return o.sumUp(), nil
	})
	for _, c := range o.Cases {
		for _, name := range c.Run.Installed {
			if !slices.Contains(o.Installed, name) {
				o.Installed = append(o.Installed, name)
			}
		}
	}
	return o
}

func (j *judge) run(ctx context.Context) (_ []CaseOutcome, err error) {
	if j.TestCode {
		return j.runTestCode(ctx)
	}
	if j.checker, err = j.prepareHelper(ctx, "checker", j.Checker, 0); err != nil {
		return nil, err
	}
	if j.interactor, err = j.prepareHelper(ctx, "interactor", j.Interactor, j.timeout); err != nil {
		return nil, err
	}
	j.solution.ShareOutput(len(j.Cases))
	return j.each(ctx, len(j.Cases), j.runCase)
}

// A caseFunc runs the case at an index.
type caseFunc func(ctx context.Context, slot *engine.Slot, index int) (CaseOutcome, error)

// each runs that many cases, each with a slot. A checker or an interactor runs within its case's slot, so never waits for one.
func (j *judge) each(ctx context.Context, count int, run caseFunc) ([]CaseOutcome, error) {
	outcomes := make([]CaseOutcome, count)
	// end is the number of cases that count. Those before the first failure all run.
	var next, end atomic.Int64
	end.Store(int64(count))
	workers, ctx := errgroup.WithContext(ctx)
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() error {
			for i := next.Add(1) - 1; i < end.Load(); i = next.Add(1) - 1 {
				slot, err := j.solution.Admit(ctx)
				if err != nil {
					return err
				}
				outcomes[i], err = run(ctx, slot, int(i))
				if slot.End(); err != nil {
					return err
				}
				if j.StopOnFailure && outcomes[i].Verdict != Accepted {
					lower(&end, i+1)
				}
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return outcomes[:end.Load()], nil
}

func lower(n *atomic.Int64, to int64) {
	for old := n.Load(); to < old && !n.CompareAndSwap(old, to); old = n.Load() {
	}
}

// sumUp counts the cases, and returns the verdict on the call.
func (o *Outcome) sumUp() engine.Verdict {
	call := engine.Verdict{Status: engine.StatusOK}
	o.Overall = Accepted
	retry := false
	for i, c := range o.Cases {
		retry = retry || c.Run.Retry
		if c.Verdict == Accepted {
			o.Passed++
			continue
		}
		o.Failed++
		which := fmt.Sprintf("case %d", i+1)
		if c.Name != "" {
			which += " (" + c.Name + ")"
		}
		switch {
		case c.Verdict == CheckerError && o.Overall != CheckerError:
			// This keeps the diagnostics of a checker that did not compile.
			call, o.Overall = c.Run.Verdict, c.Verdict
			call.Message = which + " could not be judged: " + c.Run.Message
		case o.Failed == 1:
			call.Message, o.Overall = which+" failed: "+c.Run.Message, c.Verdict
		}
		call.Status = engine.StatusError
	}
	call.Retry = retry
	return call
}

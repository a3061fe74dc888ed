package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/engine/compare"
	"github.com/sandpit/sandpit/internal/lang"
)

// Tests are the cases to run a job's program on.
type Tests struct {
	Cases []Case
	// StopOnFailure leaves out the cases after the first that fails.
	StopOnFailure bool
}

// A Case is one run of a program under test. Where it has no Stdin or Args, it gets the job's.
type Case struct {
	Stdin string
	Args  []string
	// ExpectedStdout is nil for a case that passes on exit code 0.
	ExpectedStdout *string
}

// A TestOutcome is what came of Tests. Its status is ok when every case passed and
// error when one failed. Any other status says why there are no cases.
type TestOutcome struct {
	Verdict
	// Stderr holds the compiler's or the installer's diagnostics.
	Stderr           string
	Notes, Installed []string
	Passed, Failed   int
	Cases            []CaseOutcome
}

// A CaseOutcome is what came of a Case. For wrong output, its Message shows the first line that differs.
type CaseOutcome struct {
	Outcome
	Passed bool
}

// RunTests prepares a job's program once and runs each case in a fresh sandbox, one a core. It keeps no files.
func (e *Engine) RunTests(ctx context.Context, job Job, tests Tests) *TestOutcome {
	job.Options.Bulk, job.Options.OneShot = true, job.Options.OneShot && len(tests.Cases) == 1
	job.Input, job.Stdout, job.Stderr = nil, nil, nil
	ctx, c := e.newCall(ctx, job)
	c.testing = true
	defer c.releasePackages()
	first := c.newRun("", nil)
	defer first.output.Release()
	cases, err := first.executeTests(ctx, tests)

	p := cmp.Or(c.latest.Load(), first.prepared)
	outcome := &TestOutcome{Installed: p.installed(), Cases: cases}
	outcome.Notes = slices.Concat(c.notes, p.notes(), isolationNotes(p.isolation()))
	runTime := outcome.count()
	if err != nil {
		outcome.Verdict = Blame(err)
	} else if p.product != nil {
		outcome.diagnostics = p.product.Warnings
	}
	// They are cut as a stream would be.
	_, _ = io.WriteString(first.output.Stderr, outcome.diagnostics) // a spool buffer never fails
	outcome.Stderr, _ = first.output.Stderr.Text(job.MaxOutput)
	c.finish(p, outcome.Verdict, runTime)
	return outcome
}

// count sums up the cases, and returns their run time.
func (o *TestOutcome) count() (runTime time.Duration) {
	o.Status = StatusOK
	for i, c := range o.Cases {
		o.Retry, o.Installed = o.Retry || c.Retry, union(o.Installed, c.Installed)
		runTime += c.Duration
		if c.Passed {
			o.Passed++
		} else if o.Failed++; o.Failed == 1 {
			o.Status, o.Message = StatusError, fmt.Sprintf("case %d failed: %s", i+1, c.Message)
		}
	}
	return runTime
}

// executeTests is execute for tests. r only prepares the program.
func (r *Run) executeTests(ctx context.Context, tests Tests) (_ []CaseOutcome, err error) {
	ctx, leave, err := r.engine.life.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	defer func() { err = whyEnded(ctx, err) }()
	if r.job.Refusal != nil {
		return nil, r.job.Refusal
	}
	release, err := r.engine.admission.admitTests(ctx, r.job.Options.Caller)
	if err != nil {
		return nil, err
	}
	defer release()

	if r.slot, err = r.engine.admission.admit(ctx, r.job.Options); err != nil {
		return nil, err
	}
	r.event.QueueWait = time.Since(r.arrived)
	err = r.tryUntilDone(ctx, retryPlan{prepareOnly: true})
	if r.slot.end(); err != nil {
		return nil, err
	}
	return r.runCases(ctx, tests)
}

func (c *call) runCases(ctx context.Context, tests Tests) ([]CaseOutcome, error) {
	outcomes, budget := make([]CaseOutcome, len(tests.Cases)), newCaseBudget(len(tests.Cases))
	// end is the number of cases that count. Those before the first failure all run.
	var next, end atomic.Int64
	end.Store(int64(len(outcomes)))
	workers, ctx := errgroup.WithContext(ctx)
	for range min(len(outcomes), runtime.GOMAXPROCS(0)) {
		workers.Go(func() (err error) {
			for i := next.Add(1) - 1; i < end.Load() && err == nil; i = next.Add(1) - 1 {
				outcomes[i], err = c.runCase(ctx, tests.Cases[i], int(i), budget)
				if tests.StopOnFailure && !outcomes[i].Passed {
					lower(&end, i+1)
				}
			}
			return err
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

// runCase fails only for what would stop every case, or is not the program's doing.
func (c *call) runCase(ctx context.Context, test Case, index int, budget *caseBudget) (CaseOutcome, error) {
	slot, err := c.engine.admission.admit(ctx, c.job.Options)
	if err != nil {
		return CaseOutcome{}, err
	}
	if len(test.Args) == 0 {
		test.Args = c.job.Args
	}
	r := c.newRun(cmp.Or(test.Stdin, c.job.Stdin), test.Args)
	r.slot = slot
	r.cleanups.add(slot.end)
	defer r.releaseAfter(nil)
	var expected *compare.Lines
	if test.ExpectedStdout != nil {
		expected = compare.NewLines(*test.ExpectedStdout)
		r.stdout.live = expected
	}

	err = r.tryUntilDone(ctx, retryPlan{})
	if err != nil && Blame(err).Status != StatusMemoryLimit {
		return CaseOutcome{}, err
	}
	if r.ending.report.Syntax && r.ending.exit.Code != 0 {
		return CaseOutcome{}, &lang.SyntaxError{Output: r.output.Stderr.Tail(evidenceSize)}
	}
	outcome := r.judge(err)
	passed := outcome.Status == StatusOK
	if passed && expected != nil {
		outcome.Message = expected.FirstDifference()
		passed = outcome.Message == ""
	}
	r.inlineOutput(outcome, budget, index)
	r.noteRedraws(outcome)
	return CaseOutcome{*outcome, passed}, nil
}

package sandpit

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/compare"
	"github.com/sandpit/sandpit/internal/queue"
	"github.com/sandpit/sandpit/internal/script"
	"github.com/sandpit/sandpit/internal/tier"
)

// RunTests builds a program once and runs each case in a fresh sandbox with
// limits of its own, one a core. It waits for the machine and is never refused
// as busy. It keeps no files, and ignores the request's Input, Stdout and
// Stderr. The TestResult is never nil, and the error is as for Run.
func (r *Runner) RunTests(ctx context.Context, request TestRequest) (*TestResult, error) {
	request.Input, request.Stdout, request.Stderr = nil, nil, nil
	ctx, j := newJob(ctx, request.Request)
	j.options.Bulk, j.options.Once, j.testing = true, j.options.Once && len(request.Cases) == 1, true
	defer j.release()
	cases, err := r.runCases(ctx, j, request)

	result := &TestResult{Status: StatusOK, Notes: j.notes, Installed: j.installed(), Cases: cases}
	if j.runtime != nil && j.runtime.Backend.Name() == tier.None {
		result.Notes = append(result.Notes, unconfinedNote)
	}
	if j.product != nil {
		result.Stderr = j.product.Warnings
	}
	var runMS float64
	for i, c := range cases {
		result.Retry = result.Retry || c.Retry
		if runMS += c.DurationMS; c.Passed {
			result.Passed++
		} else if result.Failed++; result.Failed == 1 {
			result.Status, result.Error = StatusError, fmt.Sprintf("case %d failed: %s", i+1, c.Error)
		}
	}
	if err != nil {
		v := blame(err)
		result.Status, result.Error, result.Stderr, err = v.status, v.message, v.diagnostics, v.err
		result.Retry = v.retry
	}
	result.Stderr = r.excerpt(result.Stderr, request.MaxOutput)
	if result.Cases == nil {
		result.Cases = []CaseResult{}
	}
	j.finish(result.Status, runMS, err)
	return result, err
}

func (r *Runner) runCases(ctx context.Context, j *job, request TestRequest) (_ []CaseResult, err error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	defer func() { err = interruption(ctx, err) }()
	if err := cmp.Or(checkCases(&request), r.validate(j)); err != nil {
		return nil, err
	}
	// A caller's requests take their cases in turn, so without a bound all of them would hold results at once.
	suites, _ := r.suites.LoadOrStore(j.options.Caller, queue.New(max(r.policy.Concurrency, runtime.GOMAXPROCS(0)), 0))
	release, err := suites.(*queue.Queue).Wait(ctx, "")
	if err != nil {
		return nil, err
	}
	defer release()
	results := make([]CaseResult, len(request.Cases))
	// end is the number of cases that count. Those before the first failure all run.
	var next, end atomic.Int64
	err = r.persist(ctx, j, func() error {
		turn, err := r.admit(ctx, j.options)
		if err != nil {
			return err
		}
		j.event.QueueWait = time.Since(j.arrived)
		err = r.prepare(ctx, j, turn)
		if turn.end(); err != nil {
			return err
		}
		budget := newTestBudget(len(results))
		next.Store(0)
		end.Store(int64(len(results)))
		workers, ctx := errgroup.WithContext(ctx)
		for range min(len(results), runtime.GOMAXPROCS(0)) {
			workers.Go(func() (err error) {
				for i := next.Add(1) - 1; i < end.Load() && err == nil; i = next.Add(1) - 1 {
					results[i], err = r.runCase(ctx, j, request.Cases[i], int(i), budget)
					if request.StopOnFailure && !results[i].Passed {
						lower(&end, i+1)
					}
				}
				return err
			})
		}
		return workers.Wait()
	})
	if err != nil {
		return nil, err
	}
	return results[:end.Load()], nil
}

func lower(n *atomic.Int64, to int64) {
	for old := n.Load(); to < old && !n.CompareAndSwap(old, to); old = n.Load() {
	}
}

// runCase fails only for what would stop every case, or is not the program's doing.
func (r *Runner) runCase(ctx context.Context, j *job, c Case, index int, budget *testBudget) (CaseResult, error) {
	turn, err := r.admit(ctx, j.options)
	if err != nil {
		return CaseResult{}, err
	}
	defer turn.end()
	if len(c.Args) == 0 {
		c.Args = j.request.Args
	}
	x := r.newExecution(j, cmp.Or(c.Stdin, j.request.Stdin), c.Args)
	x.turn = turn
	defer x.output.Release()
	defer x.undo.run()
	var expected *compare.Lines
	if c.ExpectedStdout != nil {
		expected = compare.NewLines(*c.ExpectedStdout)
		x.stdout.live = expected
	}
	err = r.execute(ctx, x)
	if err != nil && blame(err).status != StatusMemoryLimit {
		return CaseResult{}, err
	}
	if x.report.Syntax && x.exit.Code != 0 {
		return CaseResult{}, &script.SyntaxError{Output: x.output.Stderr.Tail(evidenceSize)}
	}
	result, _ := r.result(x, err)
	passed := result.Status == StatusOK
	if passed && expected != nil {
		result.Error = expected.FirstDifference()
		passed = result.Error == ""
	}
	x.inline(result, budget, index)
	return CaseResult{*result, passed}, nil
}

func checkCases(request *TestRequest) error {
	switch {
	case request.Session != "":
		return refuse(ErrInvalid, "test cases run in fresh sandboxes, so they take no session")
	case len(request.Cases) == 0:
		return refuse(ErrInvalid, "cases is required: a list of {stdin, args, expected_stdout}")
	case len(request.Cases) > MaxCases:
		return errTooMany("cases", MaxCases)
	}
	size := request.size()
	for i, c := range request.Cases {
		if size += len(c.Stdin) + listSize(c.Args); c.ExpectedStdout != nil {
			if size += len(*c.ExpectedStdout); len(*c.ExpectedStdout) > MaxOutputBytes {
				return refuse(ErrTooLarge, "cases[%d]: expected_stdout is larger than the %d MiB kept of a stream; compare a digest instead", i, MaxOutputBytes>>20)
			}
		}
		if err := checkArgs(c.Args); err != nil {
			return fmt.Errorf("cases[%d]: %w", i, err)
		}
	}
	if size > MaxRequestBytes {
		return errRequestTooLarge()
	}
	return nil
}

// excerpt cuts diagnostics as a stream would be.
func (r *Runner) excerpt(text string, chars int) string {
	buffer := r.spool.NewBuffer(MaxOutputBytes)
	defer buffer.Release()
	_, _ = buffer.Write([]byte(text)) // it never fails
	text, _ = buffer.Text(chars)
	return text
}

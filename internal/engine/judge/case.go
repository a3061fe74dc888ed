package judge

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge/compare"
)

// A run may print twice what is expected, and outputRoom more. Output that is already
// wrong gets only wrongOutputRoom more, so that an endless loop is stopped at once.
const (
	outputRoom      = 32 << 20
	wrongOutputRoom = 1 << 20
)

// A judged is a solution's run, and the verdict on it so far.
type judged struct {
	*engine.Tried
	verdict Verdict
}

// reject replaces the verdict, unless problem is empty.
func (r *judged) reject(verdict Verdict, problem string) {
	if problem != "" {
		r.verdict, r.Message = verdict, problem
	}
}

// conclude gives the outcome of the case at that index.
func (r *judged) conclude(index int) CaseOutcome {
	r.Conclude(index)
	return CaseOutcome{Run: r.Outcome, Verdict: r.verdict}
}

// runCase fails only for what would stop every case, or is the host's doing.
func (j *judge) runCase(ctx context.Context, slot *engine.Slot, index int) (CaseOutcome, error) {
	c := j.Cases[index]
	for _, h := range []*helper{j.interactor, j.checker} {
		if h != nil && h.unusable != nil {
			return CaseOutcome{Run: &engine.Outcome{Verdict: *h.unusable}, Verdict: CheckerError}, nil
		}
	}
	run := j.runAndCompare
	if j.interactor != nil {
		run = j.runWithInteractor
	} else if j.checker != nil {
		run = j.runWithChecker
	}
	r, err := run(ctx, slot, c)
	if r != nil {
		defer r.Close()
	}
	if err != nil {
		return CaseOutcome{}, err
	}
	return r.conclude(index), nil
}

func (j *judge) runAndCompare(ctx context.Context, slot *engine.Slot, c Case) (*judged, error) {
	trial := engine.Trial{Stdin: c.Stdin, Args: c.Args, Call: c.Call}
	var output *comparison
	if c.Expected != nil {
		expected, err := c.Expected.Open()
		if err != nil {
			return nil, err
		}
		defer expected.Close()
		output = &comparison{Comparison: j.Rule.Output(expected)}
		trial.Stdout = output
	}
	r, err := j.try(ctx, slot, c, trial, output)
	if err != nil || r.verdict != Accepted {
		return r, err
	}
	if output != nil {
		difference, err := output.FirstDifference()
		if err != nil {
			return r, fmt.Errorf("reading the expected output: %w", err)
		}
		r.reject(WrongAnswer, difference)
	}
	if r.verdict == Accepted && (c.Call != nil || c.ExpectedResult != nil) {
		return r, j.compareResult(r, c)
	}
	return r, nil
}

func (j *judge) compareResult(r *judged, c Case) error {
	result, err := r.Result()
	switch {
	case err != nil:
		return fmt.Errorf("keeping the result: %w", err)
	case len(result) == 0 && c.Call != nil:
		r.reject(RuntimeError, "the program ended before its function returned")
	case len(result) == 0:
		// A function that is given params sends no result where it returns nothing.
		r.reject(WrongAnswer, "the program gave no result")
	case c.ExpectedResult != nil:
		r.reject(WrongAnswer, j.Rule.Result(c.ExpectedResult, result))
	}
	return nil
}

// A comparison lets another goroutine see whether the output has gone wrong.
type comparison struct {
	compare.Comparison
	isWrong atomic.Bool
}

func (c *comparison) Write(p []byte) (int, error) {
	n, err := c.Comparison.Write(p)
	c.isWrong.Store(c.Differs())
	return n, err
}

// try runs the solution, and gives the verdict that its limits and its exit code call for. output may be nil.
func (j *judge) try(ctx context.Context, slot *engine.Slot, c Case, trial engine.Trial, output *comparison) (*judged, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var flood atomic.Pointer[string]
	trial.Printed = func(stdout, stderr int64) {
		name, size, limit := "stdout", stdout, c.outputLimit(output != nil && output.isWrong.Load())
		if stderr > outputRoom {
			name, size, limit = "stderr", stderr, outputRoom
		}
		if size > limit && flood.Load() == nil {
			flood.Store(new(fmt.Sprintf("the program passed its limit of %d MiB of %s", limit>>20, name)))
			stop(engine.ErrStopped)
		}
	}
	tried, err := j.solution.Try(ctx, slot, trial)
	if err != nil {
		return nil, err
	}
	r := &judged{tried, verdictOf(tried.Status)}
	if problem := flood.Load(); problem != nil {
		r.Status = engine.StatusError
		r.reject(OutputLimit, *problem)
	}
	return r, nil
}

func (c Case) outputLimit(isWrong bool) int64 {
	limit := int64(outputRoom)
	if isWrong {
		limit = wrongOutputRoom
	}
	if c.Expected != nil {
		limit += 2 * c.Expected.Size()
	}
	return limit
}

func verdictOf(status engine.Status) Verdict {
	switch status {
	case engine.StatusOK:
		return Accepted
	case engine.StatusTimeout:
		return TimeLimit
	case engine.StatusMemoryLimit:
		return MemoryLimit
	}
	return RuntimeError
}

package judge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
)

const (
	// timeToReject is how long an interactor gets to reject the last words of a solution that has failed.
	timeToReject = 250 * time.Millisecond
	// timeToNotice is how long it gets to notice that its input has ended, after a solution that timed out waiting.
	timeToNotice = 3 * time.Second
)

// An interaction is an interactor's run.
type interaction struct {
	toSolution, toInteractor *pipe
	stop                     context.CancelCauseFunc
	// ruling and err may be read once done is closed.
	done   chan struct{}
	ruling ruling
	err    error
}

// runWithInteractor blames whichever side fails first. Neither sees the end of
// its input until the other has ended, so a failure that follows from that is known for what it is.
func (j *judge) runWithInteractor(ctx context.Context, slot *engine.Slot, c Case) (*judged, error) {
	output := j.solution.NewBuffer()
	defer output.Release()
	solutionCtx, stopSolution := context.WithCancelCause(ctx)
	defer stopSolution(nil)
	in := j.startInteractor(ctx, c, output)
	defer in.end()

	// The solution is stopped only once it has begun, so that the case still has its run.
	watch := func() {
		if <-in.done; in.err != nil || in.ruling.verdict != Accepted {
			stopSolution(engine.ErrStopped)
		} else {
			in.toSolution.Close()
		}
	}
	trial := engine.Trial{Input: in.toSolution, Args: c.Args, Stdout: in.toInteractor, Begun: func() { go watch() }}
	r, err := j.try(solutionCtx, slot, c, trial, nil)
	if err != nil {
		return nil, err
	}
	if err := j.settle(ctx, c, r, in); err != nil || r.verdict != Accepted || j.checker == nil {
		return r, err
	}
	return r, j.check(ctx, r, c, output)
}

// startInteractor returns once it has begun, so that its start and any install are no part of the solution's time.
func (j *judge) startInteractor(ctx context.Context, c Case, output io.Writer) *interaction {
	in := &interaction{toSolution: newPipe(), toInteractor: newPipe(), done: make(chan struct{})}
	begun := make(chan struct{})
	ctx, in.stop = context.WithCancelCause(ctx)
	if j.checker == nil {
		output = nil
	}
	limit := c.interactorLimit()
	trial := engine.Trial{
		Input: in.toInteractor, Stdout: in.toSolution, Files: map[string]sandbox.Content{outputFile: {}},
		Begun: sync.OnceFunc(func() { close(begun) }),
		// What the solution has not read waits in memory.
		Printed: func(stdout, _ int64) {
			if stdout > limit {
				in.stop(errFlooded)
			}
		},
	}
	go func() {
		defer close(in.done)
		if in.ruling, in.err = j.interactor.run(ctx, c, trial, output); errors.Is(context.Cause(ctx), errFlooded) {
			message := fmt.Sprintf("the interactor printed more than %d MiB", limit>>20)
			in.ruling, in.err = ruling{verdict: CheckerError, message: message}, nil
		}
	}()
	select {
	case <-begun:
	case <-in.done:
	}
	return in
}

// interactorLimit bounds what an interactor prints and writes. It may pass on the input.
func (c Case) interactorLimit() int64 { return c.outputLimit(false) + 2*c.Stdin.Size() }

var errFlooded = fmt.Errorf("too much output: %w", engine.ErrStopped)

// endsWithin waits for the interactor's own end.
func (in *interaction) endsWithin(d time.Duration) bool {
	late := make(chan struct{})
	defer watchdog.AfterFunc(d, func() { close(late) }).Stop()
	select {
	case <-in.done:
		return true
	case <-late:
		return false
	}
}

func (in *interaction) end() {
	in.stop(engine.ErrStopped)
	<-in.done
	in.toSolution.Close()
	in.toInteractor.Close()
}

// settle gives the verdict on a solution that has ended.
func (j *judge) settle(ctx context.Context, c Case, r *judged, in *interaction) error {
	switch {
	case r.verdict == OutputLimit:
		return nil
	case r.verdict == Accepted:
		if in.toInteractor.Close(); !in.endsWithin(j.interactor.timeout) {
			r.reject(CheckerError, fmt.Sprintf("the interactor still ran %v after the program ended", j.interactor.timeout))
			return nil
		}
	case !in.endsWithin(timeToReject):
		// In a deadlock the interactor is waiting to read, so it ends with its input.
		if waited := r.verdict == TimeLimit && r.CPU < r.Duration/4 && r.Duration >= j.timeout; waited {
			if in.toInteractor.Close(); !in.endsWithin(timeToNotice) {
				r.reject(CheckerError, "the program timed out waiting for the interactor, which neither answered nor read")
			} else {
				r.Message = "the program and the interactor may have waited for each other (is each line flushed?): " + r.Message
			}
		}
		return nil
	}
	if in.err != nil {
		return in.err
	}
	ruled := in.ruling
	if ruled.crash != "" && (!badInput().MatchString(ruled.crash) || j.crashesUnprompted(ctx, c, ruled.took)) {
		ruled.verdict = CheckerError
	}
	ruled.applyTo(r)
	return nil
}

// crashesUnprompted runs the interactor with no solution. One that crashes then was not tripped by the solution's words.
func (j *judge) crashesUnprompted(ctx context.Context, c Case, took time.Duration) bool {
	in := j.startInteractor(ctx, c, io.Discard)
	defer in.end()
	return in.endsWithin(timeToReject+2*took) && in.ruling.crash != ""
}

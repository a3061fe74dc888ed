package js

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/js/esbuild"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/pool"
	"github.com/sandpit/sandpit/internal/sandbox/step"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const (
	timeLimit   = time.Minute
	memoryLimit = 1 << 30
	replyLimit  = 64 << 20
)

// An Analyzer keeps esbuild's sandboxes warm. They run none of a caller's code,
// so each serves many calls, one at a time.
type Analyzer struct{ idle *pool.Pool[*worker] }

// NewAnalyzer starts nothing yet.
func NewAnalyzer() *Analyzer { return &Analyzer{pool.New[*worker]()} }

// Close ends the idle sandboxes. One in use ends with its call.
func (a *Analyzer) Close() error {
	a.idle.Close()
	return nil
}

func (a *Analyzer) parse(ctx context.Context, rt *toolchain.Runtime, request esbuild.Request) (_ esbuild.Reply, err error) {
	spec := step.Spec{
		Backend: rt.Backend, Image: rt.Image, ShowSelf: true,
		Limits: sandbox.Limits{Memory: memoryLimit, Disk: 1 << 20, Processes: 64},
	}
	key := spec.Key()
	w, found := a.idle.TakeSpare(ctx, key)
	if !found {
		if w, err = startWorker(ctx, spec); err != nil {
			return esbuild.Reply{}, err
		}
	}
	reply, err := w.analyze(ctx, request)
	if err != nil {
		w.Close()
		return reply, err
	}
	a.idle.PutBack(key, w)
	return reply, nil
}

// A worker is Sandpit's own binary, running as esbuild in a sandbox that sees nothing else.
type worker struct {
	step    *step.Step
	process *sandbox.Process
	crash   *sandbox.Excerpt
}

func startWorker(ctx context.Context, spec step.Spec) (*worker, error) {
	s, err := step.Start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start a sandbox for esbuild: %w", err)
	}
	w := &worker{step: s, crash: &sandbox.Excerpt{Head: 500}}
	w.process, err = s.Start(sandbox.Command{
		Args:    []string{s.Dirs.Self, esbuild.Entry},
		Env:     []string{"GOMAXPROCS=1"},
		Stderr:  w.crash,
		Channel: true,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start esbuild: %w", err), s.Close())
	}
	return w, nil
}

func (w *worker) Alive() bool  { return w.process.Alive() }
func (w *worker) Close() error { return w.step.Close() }

// analyze makes one exchange. After an error the worker is of no more use.
func (w *worker) analyze(caller context.Context, request esbuild.Request) (reply esbuild.Reply, err error) {
	ctx, cancel := watchdog.WithTimeout(caller, timeLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { w.Close() })()

	if err = request.Send(w.process.Channel); err == nil {
		reply, err = esbuild.ReceiveReply(w.process.Channel, replyLimit)
	}
	if err == nil {
		return reply, ctx.Err()
	}
	refuse := func(cause string) error {
		return &lang.SyntaxError{Output: request.Sources[0].Path + ": the source cannot be compiled: " + cause + "\n"}
	}
	const advice = "; pass data as a .json file or on stdin"
	if errors.Is(err, esbuild.ErrTooLarge) {
		return reply, refuse(fmt.Sprintf("it comes to more than %d MiB", replyLimit>>20) + advice)
	}
	exit, waitErr := w.process.Wait(ctx)
	switch {
	case caller.Err() != nil:
		return reply, caller.Err()
	case ctx.Err() != nil:
		return reply, refuse(fmt.Sprintf("it takes more than %v", timeLimit) + advice)
	case strings.Contains(w.crash.String(), "stack exceeds"):
		return reply, refuse("it is nested too deeply")
	case exit.OutOfMemory:
		return reply, refuse(fmt.Sprintf("it takes more than %d MiB of memory", memoryLimit>>20) + advice)
	}
	return reply, fmt.Errorf("esbuild ended with code %d: %s: %w", exit.Code, w.crash.String(), errors.Join(err, waitErr))
}

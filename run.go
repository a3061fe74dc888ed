package sandpit

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Run runs one program. The Result is never nil, and a program that fails is
// not an error: the error is set only when the status is refused or
// internal_error, which includes the end of ctx.
func (r *Runner) Run(ctx context.Context, request Request) (*Result, error) {
	ctx, j := newJob(ctx, request)
	x := r.newExecution(j, request.Stdin, request.Args)
	x.undo.add(j.release)
	result, err := r.conclude(x, r.run(ctx, x))
	j.finish(result.Status, result.DurationMS, err)
	return result, err
}

// run is the one path of every program. It leaves what must be undone on x.
func (r *Runner) run(ctx context.Context, x *execution) (err error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	x.undo.add(leave)
	defer func() { err = interruption(ctx, err) }()
	if err := r.validate(x.job); err != nil {
		return err
	}
	if x.request.Session != "" {
		if ctx, err = r.joinSession(ctx, x); err != nil {
			return err
		}
	}
	x.turn, err = r.admit(ctx, x.options)
	x.event.QueueWait = time.Since(x.arrived)
	if err != nil {
		return err
	}
	x.undo.add(x.turn.end)
	return r.persist(ctx, x.job, func() error {
		if err := r.prepare(ctx, x.job, x.turn); err != nil {
			return err
		}
		return r.execute(ctx, x)
	})
}

// persist tries again, once, when Sandpit itself failed before any of the
// program ran. The host may have changed since its tier was last probed, and
// the second try then gets another tier or a refusal with the fix.
func (r *Runner) persist(ctx context.Context, j *job, try func() error) error {
	err := try()
	if err == nil || ctx.Err() != nil || j.runtime == nil || j.ran.Load() || blame(err).status != StatusInternalError {
		return err
	}
	_, _ = r.tiers.Probe(ctx, j.runtime.Backend.Name()) // the next choice of tier reads the verdict
	j.release()
	return try()
}

// interruption replaces whatever error the end of ctx led to with the reason that it ended.
func interruption(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	if cause := context.Cause(ctx); errors.As(cause, new(*refusal)) {
		return cause
	}
	return ctx.Err()
}

// cleanups is a list of deferred calls that can outlive a function.
type cleanups []func()

func (c *cleanups) add(f func()) { *c = append(*c, f) }

func (c *cleanups) run() {
	for _, f := range slices.Backward(*c) {
		f()
	}
	*c = nil
}

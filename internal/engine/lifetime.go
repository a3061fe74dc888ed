package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A lifetime lets an Engine's Close end the work in progress and wait for it.
type lifetime struct {
	ctx context.Context
	end context.CancelFunc
	// ending keeps work from entering while the lifetime ends.
	ending sync.RWMutex
	work   sync.WaitGroup
}

func newLifetime() *lifetime {
	l := &lifetime{}
	l.ctx, l.end = context.WithCancel(context.Background())
	return l
}

func errClosed() error { return Refuse(ErrUnavailable, "Sandpit is shutting down") }

// enter registers work, which must call leave. The context that it returns also ends with the lifetime.
func (l *lifetime) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	l.ending.RLock()
	defer l.ending.RUnlock()
	if l.ctx.Err() != nil {
		return ctx, nil, errClosed()
	}
	l.work.Add(1)
	ctx, unbind := bind(ctx, l.ctx, errClosed)
	return ctx, func() { unbind(); l.work.Done() }, nil
}

func (l *lifetime) endAndWait() {
	l.ending.Lock()
	l.end()
	l.ending.Unlock()
	l.work.Wait()
}

// bind returns a context that also ends with other, for the given cause.
func bind(ctx, other context.Context, cause func() error) (_ context.Context, unbind func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(cause()) })
	return ctx, func() { stop(); cancel(nil) }
}

// whyEnded replaces whatever error the end of ctx led to with the reason that it ended.
func whyEnded(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	if cause := context.Cause(ctx); errors.As(cause, new(*Refusal)) || errors.Is(cause, errStoppedByCaller) {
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

package sandpit

import (
	"context"
	"errors"
	"time"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/queue"
)

// yieldAfter is far longer than finding something in the cache, and shorter than any download.
const yieldAfter = 100 * time.Millisecond

// A turn is a call's right to use the machine: a slot, and for bulk work a core.
type turn struct {
	slots, cores *queue.Queue
	options      call.Options
	release      func()
}

// admit waits for the call's turn, which must be ended.
func (r *Runner) admit(ctx context.Context, options call.Options) (*turn, error) {
	t := &turn{slots: r.slots, cores: r.cores, options: options}
	enter := r.slots.Enter
	if options.Bulk {
		enter = r.slots.Wait
	}
	err := t.take(ctx, enter)
	if errors.Is(err, queue.ErrFull) {
		err = refuse(ErrBusy, "busy: %d programs are running and the queue is full; try again shortly", r.policy.Concurrency)
		if options.QueueFull != nil {
			options.QueueFull(err)
		}
	}
	return t, err
}

func (t *turn) take(ctx context.Context, enter func(context.Context, string) (func(), error)) (err error) {
	releaseCore := func() {}
	if t.options.Bulk {
		if releaseCore, err = t.cores.Wait(ctx, t.options.Caller); err != nil {
			return err
		}
	}
	releaseSlot, err := enter(ctx, t.options.Caller)
	if err != nil {
		releaseCore()
		return err
	}
	t.release = func() { releaseSlot(); releaseCore() }
	if t.options.Pace != nil {
		t.options.Pace(ctx)
	}
	return nil
}

func (t *turn) end() { t.release() }

// yieldDuring does work that may wait for a download. If it does wait, the call
// goes back to the queue meanwhile, so that others can run, and onYield, if set, is called.
// A call that finds no place there keeps its slot, which bounds the calls that wait.
func (t *turn) yieldDuring(ctx context.Context, work func() error, onYield func()) error {
	place := make(chan func(), 1)
	slow := time.AfterFunc(yieldAfter, func() {
		defer close(place)
		if leave, err := t.slots.Reserve(t.options.Caller); err == nil {
			t.release()
			if onYield != nil {
				onYield()
			}
			place <- leave
		}
	})
	err := work()
	if slow.Stop() {
		return err
	}
	if leave, yielded := <-place; yielded {
		defer leave()
		if err := t.take(ctx, t.slots.Wait); err != nil {
			return err
		}
	}
	return err
}

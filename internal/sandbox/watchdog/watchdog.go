// Package watchdog ends a program that outlasts its time or its caller, from
// outside the sandbox and whatever the program or its guest does.
package watchdog

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	// grace is how long each step gets to work before the next.
	grace = 750 * time.Millisecond
	// lastResort is how long after the steps the whole sandbox goes.
	lastResort = 3 * time.Second
)

// A Watchdog guards one run. When it fires it takes its steps in turn, and
// closes the sandbox if they do not end the run, or at once if it has none.
type Watchdog struct {
	box      io.Closer
	ctx      context.Context
	fire     context.CancelCauseFunc
	disarm   func() bool
	alarm    *Timer
	paused   time.Duration
	finished chan struct{}
	halted   chan struct{}

	mu    sync.Mutex
	steps []func()
}

// New returns a watchdog that fires when ctx ends.
func New(ctx context.Context, box io.Closer, steps ...func()) *Watchdog {
	w := &Watchdog{box: box, steps: steps, finished: make(chan struct{}), halted: make(chan struct{})}
	w.ctx, w.fire = context.WithCancelCause(ctx)
	w.disarm = context.AfterFunc(w.ctx, w.halt)
	return w
}

// Steps replaces the steps to take.
func (w *Watchdog) Steps(steps ...func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = steps
}

// Fire fires it now, unless it has fired or finished. Any goroutine may call it.
func (w *Watchdog) Fire(cause error) { w.fire(cause) }

// Context ends when it fires or finishes.
func (w *Watchdog) Context() context.Context { return w.ctx }

// Limit has it also fire after d, for that cause, in place of any earlier limit.
func (w *Watchdog) Limit(d time.Duration, cause error) { w.LimitExcusing(d, nil, cause) }

// LimitExcusing is Limit where some time does not count. excused gives how much that is so far.
func (w *Watchdog) LimitExcusing(d time.Duration, excused func() time.Duration, cause error) {
	w.Unlimit()
	w.alarm = newTimer(d, excused, func() { w.fire(cause) })
}

// Unlimit removes the limit.
func (w *Watchdog) Unlimit() {
	if w.alarm != nil {
		w.paused += w.alarm.Stop()
		w.alarm = nil
	}
}

// Limited says whether it has a limit.
func (w *Watchdog) Limited() bool { return w.alarm != nil }

// Paused is how long this process stood still under the limits that have ended. See Timer.
func (w *Watchdog) Paused() time.Duration { return w.paused }

// Finish returns why the watchdog fired, or nil. It takes no step afterwards.
func (w *Watchdog) Finish() error {
	w.Unlimit()
	defer w.fire(nil)
	if w.disarm() {
		return nil
	}
	close(w.finished)
	<-w.halted
	return context.Cause(w.ctx)
}

func (w *Watchdog) halt() {
	defer close(w.halted)
	w.mu.Lock()
	steps := w.steps
	w.mu.Unlock()
	if len(steps) == 0 {
		w.box.Close()
		return
	}
	// On a timer, because a step is a write that blocks when the guest has stopped reading.
	defer AfterFunc(time.Duration(len(steps))*grace+lastResort, func() { w.box.Close() }).Stop()
	for _, step := range steps {
		step()
		select {
		case <-w.finished:
			return
		case <-time.After(grace):
		}
	}
	<-w.finished
}

package watchdog

import (
	"context"
	"sync"
	"time"
)

const (
	// tick is how often a Timer makes sure that this process is running.
	tick = 100 * time.Millisecond
	// tolerance is how late a tick may be on a busy host. One that is later means a pause.
	tolerance = 250 * time.Millisecond
	// mostPauses keeps a limit finite on a host that is always late.
	mostPauses = 32
)

// A Timer counts only the time that this process was running. While it is
// stopped, frozen or in a paused machine, it reads no output and hears of no
// program's end, so that time cannot be held against a program.
type Timer struct {
	fire func()
	// excused, if set, gives how much time in all is not to count. credited is how much of that has been added to left.
	excused  func() time.Duration
	credited time.Duration

	mu sync.Mutex
	// next is nil once the Timer has fired or been stopped. It was set at since, for step.
	next       *time.Timer
	since      time.Time
	step, left time.Duration
	paused     time.Duration
	pauses     int
}

// AfterFunc is time.AfterFunc on a Timer's clock.
func AfterFunc(d time.Duration, f func()) *Timer { return newTimer(d, nil, f) }

func newTimer(d time.Duration, excused func() time.Duration, f func()) *Timer {
	t := &Timer{fire: f, excused: excused, left: d, step: min(d, tick), since: time.Now()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next = time.AfterFunc(t.step, t.advance)
	return t
}

func (t *Timer) advance() {
	t.mu.Lock()
	if t.next == nil {
		t.mu.Unlock()
		return
	}
	// After a pause, what a program sent meanwhile needs a moment to be read.
	if t.count() {
		t.left = max(t.left, tick)
	}
	if t.excused != nil {
		total := t.excused()
		t.left, t.credited = t.left+total-t.credited, total
	}
	due := t.left <= 0
	if due {
		t.next = nil
	} else {
		t.step = min(t.left, tick)
		t.next.Reset(t.step)
	}
	t.mu.Unlock()
	if due {
		t.fire()
	}
}

// count takes account of the time since the last step began, and says whether it held a pause.
func (t *Timer) count() (paused bool) {
	now := time.Now()
	passed := now.Sub(t.since)
	t.since = now
	if passed > t.step+tolerance && t.pauses < mostPauses {
		t.paused += passed
		t.pauses++
		return true
	}
	t.left -= passed
	return false
}

// Stop keeps the Timer from firing, and returns how long this process was paused while it ran.
func (t *Timer) Stop() (paused time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next != nil {
		t.next.Stop()
		t.next = nil
		t.count()
	}
	return t.paused
}

// WithTimeout is context.WithTimeout on a Timer's clock. Once the time is
// up, the context's cause is context.DeadlineExceeded.
func WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := AfterFunc(d, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() { t.Stop(); cancel(nil) }
}

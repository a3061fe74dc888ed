package confine

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// How late a thread's timers may fire, in nanoseconds. Go's monitor thread wakes every
// 20 µs while a process works, at a fourteenth of a short run's whole cost. It
// gets its slack only by inheritance, so the guest must give programs the usual value back.
const (
	DefaultTimerSlack = 50_000
	guestTimerSlack   = 2_000_000
)

// WithGuestTimerSlack calls start on a thread whose children inherit a guest's timer slack.
func WithGuestTimerSlack(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil && SetTimerSlack(guestTimerSlack) == nil {
		defer func() { _ = SetTimerSlack(own) }()
	}
	return start()
}

// SetTimerSlack sets the calling thread's. gVisor has no such setting.
func SetTimerSlack(nanoseconds int) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}

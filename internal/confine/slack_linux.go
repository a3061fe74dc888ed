package confine

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// How late a thread's timers may fire, in nanoseconds. Go's monitor thread wakes every
// 20 µs while a process works, at a fourteenth of a short run's whole cost. It
// gets its slack only by inheritance, so the guest must give programs the usual value back.
const (
	UsualSlack = 50_000
	guestSlack = 2_000_000
)

// WithGuestSlack calls start on a thread whose children inherit a guest's timer slack.
func WithGuestSlack(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil && SetSlack(guestSlack) == nil {
		defer func() { _ = SetSlack(own) }()
	}
	return start()
}

// SetSlack sets the calling thread's. gVisor has no such setting.
func SetSlack(nanoseconds int) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}

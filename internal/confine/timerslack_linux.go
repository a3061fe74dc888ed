package confine

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// How late a thread's timers may fire, in nanoseconds. Go's monitor thread wakes every
// 20 µs while a process works, at a fourteenth of a short run's whole cost. It
// cannot be given a slack of its own, so the guest must give programs the usual value back.
const (
	DefaultTimerSlack = 50_000
	guestTimerSlack   = 2_000_000
	hostTimerSlack    = 1_000_000
)

// UseHostTimerSlack is for a process that is all Sandpit's, since it delays every timer. It does nothing in a build with cgo.
func UseHostTimerSlack() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, hostTimerSlack, 0)
}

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

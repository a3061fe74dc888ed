package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// interruption is the cause of a context that a signal ended.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }
func (i interruption) Unwrap() error { return context.Canceled }

// exitCode is what a shell reports for a process that the signal killed.
func (i interruption) exitCode() int { return 128 + int(i) }

// watchSignals returns a context that the first SIGINT or SIGTERM ends.
func watchSignals(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed stdout must be a write error, after which sandboxes are cleaned
	// up. signal.Ignore would do that too, but children would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case received := <-signals:
			signal.Stop(signals)
			cancel(interruption(received.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

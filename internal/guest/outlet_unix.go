//go:build unix

package guest

import (
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/sandpit/sandpit/internal/wire"
)

// An outlet relays a pipe that a process writes. It can be drained without
// waiting for the pipe's end, which a stray descendant could put off for ever.
type outlet struct {
	pipe syscall.RawConn

	mu     sync.Mutex // held from each read to its write, which keeps pieces in order
	buffer []byte
	to     io.Writer
}

// newOutlet relays pipe, and closes it at its end. awaitRoom, when set, paces it.
func newOutlet(pipe *os.File, to io.Writer, awaitRoom func() bool) *outlet {
	raw, _ := pipe.SyscallConn() // It fails only for a nil file.
	o := &outlet{pipe: raw, buffer: make([]byte, 32<<10), to: to}
	go func() {
		defer pipe.Close()
		for n := 1; n > 0; {
			if awaitRoom != nil {
				awaitRoom()
			}
			_ = raw.Read(func(fd uintptr) bool {
				var err error
				n, err = o.move(fd)
				return err != syscall.EAGAIN //nolint:errorlint // A bare errno.
			})
		}
	}()
	return o
}

func (o *outlet) move(fd uintptr) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := syscall.Read(int(fd), o.buffer)
	if n > 0 {
		_, _ = o.to.Write(o.buffer[:n]) // A broken stream ends serve.
	}
	return n, err
}

// drain relays what the pipe holds now. No pipe holds more than the bound, so a writer that keeps up cannot prolong it.
func (o *outlet) drain() {
	_ = o.pipe.Control(func(fd uintptr) {
		for left := wire.MaxOverdraft; left > 0; {
			n, _ := o.move(fd)
			if n <= 0 {
				return
			}
			left -= n
		}
	})
}

// finish drains the pipe. What comes later is dropped, so that a lingering writer is not stopped.
func (o *outlet) finish() {
	o.drain()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.to = io.Discard
}

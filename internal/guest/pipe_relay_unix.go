//go:build unix

package guest

import (
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/sandpit/sandpit/internal/wire"
)

// A pipeRelay relays a pipe that a process writes. It can be drained without
// waiting for the pipe's end, which a stray descendant could put off for ever.
type pipeRelay struct {
	pipe syscall.RawConn

	mu sync.Mutex // held from each read to its write, which keeps pieces in order
	to io.Writer
}

// newPipeRelay relays pipe, and closes it at its end. awaitRoom, when set, paces it.
func newPipeRelay(pipe *os.File, to io.Writer, awaitRoom func() bool) *pipeRelay {
	raw, _ := pipe.SyscallConn() // It fails only for a nil file.
	relay := &pipeRelay{pipe: raw, to: to}
	go func() {
		defer pipe.Close()
		for n := 1; n > 0; {
			if awaitRoom != nil {
				awaitRoom()
			}
			_ = raw.Read(func(fd uintptr) bool {
				var err error
				n, err = relay.move(fd)
				return err != syscall.EAGAIN //nolint:errorlint // A bare errno.
			})
		}
	}()
	return relay
}

func (relay *pipeRelay) move(fd uintptr) (int, error) {
	relay.mu.Lock()
	defer relay.mu.Unlock()
	buffer := buffers.Get().(*buffer)
	defer buffers.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		_, _ = relay.to.Write(buffer[:n]) // A broken stream ends serve.
	}
	return n, err
}

// drainsAtOnce says that drain never waits.
const drainsAtOnce = true

// drain relays what the pipe holds now. No pipe holds more than the bound, so a writer that keeps up cannot prolong it.
func (relay *pipeRelay) drain() (open bool) {
	err := relay.pipe.Control(func(fd uintptr) {
		for left := wire.MaxOverdraft; left > 0; {
			n, _ := relay.move(fd)
			if n <= 0 {
				return
			}
			left -= n
		}
	})
	return err == nil
}

// finish drains the pipe. What comes later goes to rest, so that a lingering writer is not stopped.
func (relay *pipeRelay) finish(rest io.Writer) {
	relay.drain()
	relay.mu.Lock()
	defer relay.mu.Unlock()
	relay.to = rest
}

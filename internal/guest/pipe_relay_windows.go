package guest

import (
	"io"
	"os"
	"sync"
	"time"
)

// A pipeRelay relays a pipe that a process writes. Windows cannot read a pipe
// without waiting, so the relay is only known to be complete at the pipe's end.
type pipeRelay struct {
	ended chan struct{}

	mu sync.Mutex
	to io.Writer
}

func newPipeRelay(pipe *os.File, to io.Writer, _ func() bool) *pipeRelay {
	relay := &pipeRelay{ended: make(chan struct{}), to: to}
	go func() {
		defer close(relay.ended)
		defer pipe.Close()
		_, _ = io.Copy(relay, pipe)
	}()
	return relay
}

func (relay *pipeRelay) Write(p []byte) (int, error) {
	relay.mu.Lock()
	defer relay.mu.Unlock()
	return relay.to.Write(p)
}

const drainsAtOnce = false

func (relay *pipeRelay) drain() (open bool) {
	select {
	case <-relay.ended:
		return false
	case <-time.After(200 * time.Millisecond):
		return true
	}
}

func (relay *pipeRelay) finish(rest io.Writer) {
	relay.drain()
	relay.mu.Lock()
	defer relay.mu.Unlock()
	relay.to = rest
}

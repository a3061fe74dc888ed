package guest

import (
	"io"
	"os"
	"sync"
	"time"
)

// An outlet relays a pipe that a process writes. Windows cannot read a pipe
// without waiting, so the relay is only known to be complete at the pipe's end.
type outlet struct {
	ended chan struct{}

	mu sync.Mutex
	to io.Writer
}

func newOutlet(pipe *os.File, to io.Writer, _ func() bool) *outlet {
	o := &outlet{ended: make(chan struct{}), to: to}
	go func() {
		defer close(o.ended)
		defer pipe.Close()
		_, _ = io.Copy(o, pipe)
	}()
	return o
}

func (o *outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(p)
}

func (o *outlet) drain() {
	select {
	case <-o.ended:
	case <-time.After(200 * time.Millisecond):
	}
}

func (o *outlet) finish() {
	o.drain()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.to = io.Discard
}

package judge

import (
	"bytes"
	"io"
	"sync"
)

// A pipe takes one sandbox's output to another's input. Unlike an io.Pipe it never
// holds up its writer, which also carries the word that a program has ended.
type pipe struct {
	mu      sync.Mutex
	changed *sync.Cond
	unread  bytes.Buffer
	closed  bool
}

func newPipe() *pipe {
	p := &pipe{}
	p.changed = sync.NewCond(&p.mu)
	return p
}

func (p *pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed.Broadcast()
	return p.unread.Write(data)
}

func (p *pipe) Read(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.unread.Len() == 0 {
		if p.closed {
			return 0, io.EOF
		}
		p.changed.Wait()
	}
	return p.unread.Read(data)
}

// Close ends the input once what was written has been read.
func (p *pipe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.changed.Broadcast()
}

package sandbox

import (
	"fmt"
	"slices"
	"sync"
)

// An Excerpt keeps the first Head and the last Tail bytes of a process's output. It is safe for concurrent use.
type Excerpt struct {
	Head, Tail int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (e *Excerpt) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total += int64(len(data))
	room := min(e.Head-len(e.head), len(data))
	e.head = append(e.head, data[:room]...)
	if e.tail = append(e.tail, data[room:]...); len(e.tail) > 2*e.Tail {
		e.tail = slices.Clone(e.tail[len(e.tail)-e.Tail:])
	}
	return len(data), nil
}

// String returns what was kept. Where a head and a tail do not meet, a line between them says so.
func (e *Excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	tail := e.tail[max(0, len(e.tail)-e.Tail):]
	if cut := e.total - int64(len(e.head)+len(tail)); cut > 0 && e.Head > 0 && e.Tail > 0 {
		return fmt.Sprintf("%s\n[%d bytes of diagnostics cut]\n%s", e.head, cut, tail)
	}
	return string(e.head) + string(tail)
}

package stdio

import (
	"bytes"
	"fmt"
	"sync"
)

// batch gathers the replies to a JSON-RPC batch, which revision 2025-03-26 requires.
type batch struct {
	mu      sync.Mutex
	open    int
	replies [][]byte
}

// add settles one item, and returns the line to send once all are settled.
func (b *batch) add(reply []byte) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if reply != nil {
		b.replies = append(b.replies, reply)
	}
	if b.open--; b.open > 0 || len(b.replies) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(b.replies, []byte(",")))
}

// Package heap keeps a large request from multiplying a server's memory. Decoding
// copies it several times, and the collector would let the heap grow to twice that.
package heap

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	large = 4 << 20
	// tightPercent costs little, since such a heap is mostly bytes that hold no pointers.
	tightPercent  = 5
	tightDuration = 2 * time.Second
)

var (
	mu      sync.Mutex
	tight   bool
	until   time.Time
	percent int
)

// Expect says that a request has grown to size bytes. For a large one the collector
// runs often for a while, and what is then free goes back to the system.
func Expect(size int) {
	if size < large {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	if until = time.Now().Add(tightDuration); !tight {
		tight, percent = true, debug.SetGCPercent(tightPercent)
		time.AfterFunc(tightDuration, relax)
	}
}

func relax() {
	mu.Lock()
	defer mu.Unlock()
	if left := time.Until(until); left > 0 {
		time.AfterFunc(left, relax)
		return
	}
	tight = false
	debug.SetGCPercent(percent)
	go debug.FreeOSMemory()
}

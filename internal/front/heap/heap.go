// Package heap keeps a large request from multiplying a server's memory. A request is read into
// one buffer and decoded there, but the collector would let the heap grow to twice what is in use.
package heap

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	large = 4 << 20
	// A huge request keeps the collector tight for as long as it is in memory, since its test cases may make garbage for minutes.
	huge = 16 << 20
	// tightPercent costs little, since such a heap is mostly bytes that hold no pointers.
	tightPercent  = 5
	tightDuration = 2 * time.Second
)

var (
	mu sync.Mutex
	// tight says that percent has been replaced, and timed that relax is due.
	tight, timed bool
	until        time.Time
	percent      int
	hugeRequests int
)

// Expect says that a request has grown to size bytes, or that a reply will take as many. For a large one
// the collector runs often for a while, and what is then free goes back to the system.
func Expect(size int) {
	if size < large {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	if !tight {
		tight, percent = true, debug.SetGCPercent(tightPercent)
	}
	if until = time.Now().Add(tightDuration); !timed {
		timed = true
		time.AfterFunc(tightDuration, relax)
	}
}

// newBuffer returns an empty buffer for a request.
func newBuffer(room int) []byte {
	buffer := make([]byte, room)
	if room >= huge {
		countHuge(1)
		runtime.AddCleanup(&buffer[0], countHuge, -1)
	}
	return buffer[:0]
}

func countHuge(change int) {
	mu.Lock()
	hugeRequests += change
	mu.Unlock()
	Expect(huge)
}

func relax() {
	mu.Lock()
	defer mu.Unlock()
	if left := time.Until(until); left > 0 {
		time.AfterFunc(left, relax)
		return
	}
	if timed = false; hugeRequests == 0 {
		tight = false
		debug.SetGCPercent(percent)
	}
	go debug.FreeOSMemory()
}

package httpserver

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/heap"
)

// What one caller may have open at once. The Runner's queue bounds its runs;
// these bound what the server holds before and around them.
const (
	maxCallerRequests = 1024
	maxCallerBytes    = 8 * engine.MaxRequestBytes
)

var (
	errCallerBusy = errors.New("busy: too many of this token's requests are open; try again when some have finished")
	errTooLarge   = fmt.Errorf("the request is past the limit of %d MiB", engine.MaxRequestBytes>>20)
)

type usage struct{ requests, bytes int }

// quotas holds what each caller has open.
type quotas struct {
	mu   sync.Mutex
	open map[string]usage
}

// add changes a caller's usage, unless that takes it past a limit.
func (q *quotas) add(caller string, change usage) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := usage{q.open[caller].requests + change.requests, q.open[caller].bytes + change.bytes}
	if next.requests > maxCallerRequests || next.bytes > maxCallerBytes {
		return false
	}
	if q.open == nil {
		q.open = map[string]usage{}
	}
	q.open[caller] = next
	return true
}

// A reservation is one request's part of its caller's quota. It grows as the body
// arrives, so a declared length reserves nothing.
type reservation struct {
	quotas *quotas
	caller string
	held   usage
	// body is what has arrived, of at most limit bytes.
	body  []byte
	limit int
}

// open counts the request itself, unless the caller has too many.
func (r *reservation) open() bool {
	if r.quotas.add(r.caller, usage{requests: 1}) {
		r.held.requests = 1
	}
	return r.held.requests == 1
}

func (r *reservation) readBody(request *http.Request) ([]byte, error) {
	if request.ContentLength > engine.MaxRequestBytes {
		return nil, errTooLarge
	}
	if r.limit = int(request.ContentLength); r.limit < 0 {
		r.limit = engine.MaxRequestBytes
	}
	_, err := io.CopyBuffer(r, request.Body, make([]byte, 4<<10))
	return r.body, err
}

func (r *reservation) Write(p []byte) (int, error) {
	if r.held.bytes+len(p) > engine.MaxRequestBytes {
		return 0, errTooLarge
	}
	if !r.quotas.add(r.caller, usage{bytes: len(p)}) {
		return 0, errCallerBusy
	}
	r.held.bytes += len(p)
	heap.Append(&r.body, p, r.limit)
	return len(p), nil
}

func (r *reservation) release() {
	r.quotas.add(r.caller, usage{-r.held.requests, -r.held.bytes})
	heap.Answered(r.body)
}

// uncountedReplyBytes is the size of a write that the cap on requests already bounds.
const uncountedReplyBytes = 64 << 10

// A quotaWriter counts a reply towards its caller's quota until the client has
// taken it. The run's slot is free by then, so nothing else bounds what slow readers hold.
type quotaWriter struct {
	http.ResponseWriter
	reservation *reservation
	dropped     atomic.Bool
}

func (w *quotaWriter) Write(p []byte) (int, error) {
	if len(p) > uncountedReplyBytes {
		// A caller's only reply always fits, whatever its size.
		size := min(len(p), maxCallerBytes/2)
		if !w.reservation.quotas.add(w.reservation.caller, usage{bytes: size}) {
			w.dropped.Store(true)
			return 0, errCallerBusy
		}
		defer w.reservation.quotas.add(w.reservation.caller, usage{bytes: -size})
	}
	return w.ResponseWriter.Write(p)
}

func (w *quotaWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// abortIfDropped breaks the connection, so that no client takes a reply with a
// part missing for whole. Write cannot: the SDK calls it from other goroutines.
func (w *quotaWriter) abortIfDropped() {
	if w.dropped.Load() {
		panic(http.ErrAbortHandler)
	}
}

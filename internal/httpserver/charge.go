package httpserver

import (
	"net/http"
	"sync/atomic"
)

// freeReplyBytes is the size of a write that the cap on requests already bounds.
const freeReplyBytes = 64 << 10

// A chargedWriter counts a reply towards its caller's share until the client has
// taken it. The run's slot is free by then, so nothing else bounds what slow readers hold.
type chargedWriter struct {
	http.ResponseWriter
	claim   *claim
	dropped atomic.Bool
}

func (w *chargedWriter) Write(p []byte) (int, error) {
	if len(p) > freeReplyBytes {
		// A caller's only reply always fits, whatever its size.
		size := min(len(p), maxCallerBytes/2)
		if !w.claim.shares.add(w.claim.caller, usage{bytes: size}) {
			w.dropped.Store(true)
			return 0, errCallerBusy
		}
		defer w.claim.shares.add(w.claim.caller, usage{bytes: -size})
	}
	return w.ResponseWriter.Write(p)
}

func (w *chargedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// abortIfDropped breaks the connection, so that no client takes a reply with a
// part missing for whole. Write cannot: the SDK calls it from other goroutines.
func (w *chargedWriter) abortIfDropped() {
	if w.dropped.Load() {
		panic(http.ErrAbortHandler)
	}
}

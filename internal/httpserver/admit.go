package httpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/heap"
)

// What one caller may have open at once. The Runner's queue bounds its runs;
// these bound what the server holds before and around them.
const (
	maxCallerRequests = 1024
	maxCallerBytes    = 8 * sandpit.MaxRequestBytes
)

var (
	errCallerBusy = errors.New("busy: too many of this token's requests are open; try again when some have finished")
	errTooLarge   = fmt.Errorf("the request is past the limit of %d MiB", sandpit.MaxRequestBytes>>20)
)

// admit reads a known caller's request within its share, and serves it here or at its owner.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, route route, caller string, mayForward bool) {
	draining := s.draining.Err() != nil
	if draining {
		// A client that keeps its connection would otherwise never move to another replica.
		w.Header().Set("Connection", "close")
	} else if s.running.TryRLock() {
		defer s.running.RUnlock()
	}
	s.metrics.open.Inc()
	defer s.metrics.open.Dec()

	claim := &claim{shares: &s.shares, caller: caller}
	defer claim.release()
	body, err := claim.readBody(r)
	if err != nil {
		refuseBody(w, r, err)
		return
	}

	reply := &chargedWriter{ResponseWriter: w, claim: claim}
	defer reply.abortIfDropped()
	w = reply

	ctx := call.With(r.Context(), func(o *call.Options) {
		o.Caller, o.NoNewSessions, o.Observe = caller, draining, s.observe
		if s.node != nil {
			o.NewID = func() string { return s.node.NewID(caller) }
		}
	})
	if s.node != nil && route.ids != nil {
		forwarded, err := s.toOwner(w, withBody(r.Context(), r, body), route.ids(r, body), caller, mayForward)
		switch {
		case forwarded:
			return
		case err != nil && route.path == mcpPath:
			// Only the SDK knows how each revision frames a tool's result.
			ctx = context.WithValue(ctx, refusalKey{}, err)
		case err != nil:
			refuse(w, r, http.StatusNotFound, err.Error())
			return
		}
	}
	route.serve(w, withBody(ctx, r, body), body)
}

func withBody(ctx context.Context, r *http.Request, body []byte) *http.Request {
	r = r.WithContext(ctx)
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	r.Body, _ = r.GetBody()
	r.ContentLength, r.TransferEncoding = int64(len(body)), nil
	return r
}

func refuseBody(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.Is(err, errCallerBusy):
		refuse(w, r, http.StatusTooManyRequests, err.Error())
	case errors.Is(err, errTooLarge):
		refuse(w, r, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, r, http.StatusRequestTimeout, fmt.Sprintf("the request did not arrive within %v", requestTimeout))
	default:
		refuse(w, r, http.StatusBadRequest, "read the request: "+err.Error())
	}
}

type usage struct{ requests, bytes int }

// shares holds what each caller has open.
type shares struct {
	mu   sync.Mutex
	open map[string]usage
}

// add changes a caller's usage, unless that takes it past a limit.
func (s *shares) add(caller string, change usage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := usage{s.open[caller].requests + change.requests, s.open[caller].bytes + change.bytes}
	if next.requests > maxCallerRequests || next.bytes > maxCallerBytes {
		return false
	}
	if s.open == nil {
		s.open = map[string]usage{}
	}
	s.open[caller] = next
	return true
}

// A claim is one request's part of its caller's share. It grows as the body
// arrives, so a declared length reserves nothing.
type claim struct {
	shares *shares
	caller string
	held   usage
	// parts are joined at the end. Growing one slice would leave five times its size as garbage.
	parts [][]byte
}

func (c *claim) readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength > sandpit.MaxRequestBytes {
		return nil, errTooLarge
	}
	if !c.shares.add(c.caller, usage{requests: 1}) {
		return nil, errCallerBusy
	}
	c.held.requests = 1
	_, err := io.CopyBuffer(c, r.Body, make([]byte, 4<<10))
	body := bytes.Join(c.parts, nil)
	c.parts = nil
	return body, err
}

func (c *claim) Write(p []byte) (int, error) {
	if c.held.bytes+len(p) > sandpit.MaxRequestBytes {
		return 0, errTooLarge
	}
	if !c.shares.add(c.caller, usage{bytes: len(p)}) {
		return 0, errCallerBusy
	}
	c.held.bytes += len(p)
	heap.Expect(c.held.bytes)
	c.parts = append(c.parts, bytes.Clone(p))
	return len(p), nil
}

func (c *claim) release() {
	c.shares.add(c.caller, usage{-c.held.requests, -c.held.bytes})
	heap.Expect(c.held.bytes)
}

package httpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// admit reads a known caller's request within its quota, and serves it here or at its owner.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, route route, caller string, mayForward bool) {
	auditor := auditorOf(r)
	auditor.describe(caller, nil)
	draining := s.draining.Err() != nil
	if draining {
		// A client that keeps its connection would otherwise never move to another replica.
		w.Header().Set("Connection", "close")
	} else if s.running.TryRLock() {
		defer s.running.RUnlock()
	}
	s.metrics.open.Inc()
	defer s.metrics.open.Dec()

	reservation := &reservation{quotas: &s.quotas, caller: caller}
	defer reservation.release()
	if !reservation.open() {
		refuseBody(w, r, errCallerBusy)
		return
	}
	if route.streams {
		body := &uploadBody{r.Body, http.NewResponseController(w), s.draining}
		defer body.endOnDrain()()
		// The server goes by the original's body when the handler has returned.
		r = r.WithContext(r.Context())
		r.Body = body
		s.serve(w, r, route, admitted{caller: caller, draining: draining})
		return
	}
	body, err := reservation.readBody(r)
	if err != nil {
		refuseBody(w, r, err)
		return
	}

	auditor.describe(caller, body)
	reply := &quotaWriter{ResponseWriter: w, reservation: reservation}
	defer reply.abortIfDropped()
	w = reply

	ctx := r.Context()
	if s.node != nil {
		var ids []string
		if route.ids != nil {
			ids = route.ids(r, body)
		}
		forwarded, err := s.toOwner(w, withBody(r.Context(), r, body), ids, caller, mayForward)
		if err != nil && route.api != nil {
			err = lostInAPI(err)
		} else if err != nil && isAboutRun(route, body) {
			err = lostRun(err)
		}
		switch {
		case forwarded, len(ids) == 0 && s.toKeyHolder(w, r, body, caller, mayForward):
			return
		case err != nil && route.path == mcpPath:
			// Only the SDK knows how each revision frames a tool's result.
			ctx = context.WithValue(ctx, refusalKey{}, err)
		case err != nil && strings.HasPrefix(route.path, uploadsPath):
			fail(w, r, lostUpload(r.PathValue("id"), err))
			return
		case err != nil:
			refuse(w, r, http.StatusNotFound, err.Error())
			return
		}
	}
	in := admitted{caller: caller, draining: draining, forwarded: !mayForward, body: body, auditor: auditor}
	s.serve(w, withBody(ctx, r, body), route, in)
}

// serve looks the caller's policy up last, so that a slow request cannot keep one that has been replaced.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, route route, in admitted) {
	if in.offer = s.offerFor(in.caller); in.offer == nil {
		challenge(w, r, errNoToken)
		return
	}
	route.serve(w, r, in)
}

// admitted is what is known of a request that may be served here.
type admitted struct {
	caller string
	offer  *offer
	// draining says that the server was shutting down when it came.
	draining bool
	// forwarded says that another replica sent it.
	forwarded bool
	body      []byte
	auditor   *auditor
}

// describe tells the engine whose request it is.
func (s *Server) describe(in admitted, o *engine.Options) {
	caller := in.caller
	o.Caller, o.NoNewSessions, o.Observe = caller, in.draining, s.observe
	o.NoNewLongRuns, o.RequestBytes = s.lastRuns.Load(), len(in.body)
	if in.auditor != nil {
		o.Taken = in.auditor.take
	}
	o.HoldUploads = func(ids []string) (engine.Uploads, error) { return s.holdUploads(caller, ids) }
	if s.node != nil {
		o.NewID = func() string { return s.node.NewID(caller) }
	}
}

// runnerFor returns the runner for an admitted request.
func (s *Server) runnerFor(in admitted) *sandpit.Runner {
	return engine.With(in.offer.runner, func(o *engine.Options) { s.describe(in, o) })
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

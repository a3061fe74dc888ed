package httpserver

import (
	"net/http"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/cluster"
)

// toKeyHolder sends a request with an Idempotency-Key where its repeats will go too: to the first replica in the key's
// order that knows the key or is ready. It reports whether the request has been answered.
func (s *Server) toKeyHolder(w http.ResponseWriter, r *http.Request, body []byte, caller string, mayForward bool) bool {
	key := r.Header.Get(keyHeader)
	takesKey := r.URL.Path == runPath || r.URL.Path == testPath || r.URL.Path == byKeyPath
	if key == "" || !takesKey || engine.Of(s.options.Runner).KnowsKey(caller, key) {
		return false
	}
	ready := s.whyNotReady() == nil
	if !mayForward {
		if !ready {
			auditorOf(r).take() // The replica that serves it writes its line.
			w.WriteHeader(cluster.StatusDeclined)
		}
		return !ready
	}
	holders, behind := s.node.Order(r.Context(), caller, key)
	if !ready {
		holders = append(holders, behind...)
	}
	for _, holder := range holders {
		switch err := s.forward(w, withBody(r.Context(), r, body), holder, caller); {
		case err == nil || r.Context().Err() != nil:
			s.metrics.forwards.WithLabelValues("ok").Inc()
			return true
		case !cluster.NotTaken(err):
			s.metrics.forwards.WithLabelValues("gone").Inc()
			refuse(w, r, http.StatusServiceUnavailable, "the server that held this key is gone, and may have begun the run")
			return true
		}
	}
	return false
}

package httpserver

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
)

// unansweredHeader counts the replicas whose sessions a list lacks.
const unansweredHeader = "Sandpit-Unanswered-Replicas"

// listSessions also asks each replica that this one knows of.
func (s *Server) listSessions(w http.ResponseWriter, r *http.Request, in admitted) {
	sessions, unanswered := s.runnerFor(in).Sessions(), 0
	if s.node != nil && !in.forwarded {
		var mu sync.Mutex
		var asking sync.WaitGroup
		for _, peer := range s.node.Peers(r.Context()) {
			asking.Go(func() {
				var more []sandpit.SessionInfo
				err := s.node.Get(r.Context(), peer, r.URL.Path, in.caller, &more)
				mu.Lock()
				defer mu.Unlock()
				if sessions = append(sessions, more...); err != nil {
					unanswered++
				}
			})
		}
		asking.Wait()
		slices.SortFunc(sessions, func(a, b sandpit.SessionInfo) int { return cmp.Compare(b.AgeMS, a.AgeMS) })
	}
	if unanswered > 0 {
		w.Header().Set(unansweredHeader, strconv.Itoa(unanswered))
	}
	w.Header().Set("Cache-Control", "no-store")
	api.WriteJSON(w, http.StatusOK, sessions)
}

func (s *Server) closeSession(w http.ResponseWriter, r *http.Request, in admitted) {
	if err := s.runnerFor(in).CloseSession(r.Context(), r.PathValue("id")); err != nil {
		fail(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

package httpserver

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

const recheckAfter = 10 * time.Second

// A sandboxCheck keeps a replica that can run nothing out of a load balancer.
type sandboxCheck struct {
	mu    sync.Mutex
	works bool
	at    time.Time
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	if err := s.whyNotReady(); err != nil {
		fail(w, r, err)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (s *Server) whyNotReady() error {
	switch unwritable := engine.Of(s.options.Runner).CheckAudit(); {
	case unwritable != nil:
		return unwritable
	case !s.sandboxWorks():
		return engine.Refuse(engine.ErrUnavailable, "no sandbox works on this host; `sandpit doctor` there gives the fix")
	case s.draining.Err() != nil:
		return engine.Refuse(engine.ErrUnavailable, "the server is shutting down")
	}
	return nil
}

// sandboxWorks probes until the first success, and seldom, as anyone may ask.
func (s *Server) sandboxWorks() bool {
	c := &s.sandbox
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.works && time.Since(c.at) > recheckAfter && s.draining.Err() == nil {
		diagnosis := s.callers.Load().offers[""].runner.Doctor(s.draining)
		if c.works, c.at = diagnosis.Isolation != "", time.Now(); !c.works {
			s.log.Warn("no sandbox works", "tiers", diagnosis.Tiers)
		}
	}
	return c.works || s.draining.Err() != nil
}

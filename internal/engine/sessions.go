package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// sessions are an Engine's open sessions. One that nobody uses expires.
type sessions struct {
	life *lifetime

	mu   sync.Mutex
	open map[sessionName]*session
}

// NoSession refuses a session's id.
func NoSession(id string) error {
	return Refuse(ErrNotFound, `the session %.80q has ended or never existed; pass session "new" to start one`, id)
}

// start returns a new session that is in use, unless its caller already has the most allowed.
func (all *sessions) start(name sessionName, policy *Policy, store *spool.Store) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	count := 0
	for other := range all.open {
		if other.caller == name.caller {
			count++
		}
	}
	if count >= policy.MaxSessions {
		return nil, Refuse(ErrBusy, "%d sessions are open, the most allowed; use one of them, or end one with close_session",
			policy.MaxSessions)
	}
	s := newSession(name, policy, store)
	s.expiry = time.AfterFunc(policy.SessionIdle, func() { all.end(s, true) })
	all.open[name], s.users = s, 1
	return s, nil
}

// use returns a session, or nil. It does not expire until release is called.
func (all *sessions) use(caller, id string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.open[sessionName{caller, id}]
	if s != nil {
		s.users++
	}
	return s
}

func (all *sessions) release(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users--; s.users == 0 && all.open[s.name] == s {
		s.expiry.Reset(s.policy.SessionIdle)
	}
}

// remove reports whether s was open, and so is now the caller's to close.
func (all *sessions) remove(s *session, onlyIdle bool) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[s.name] != s || onlyIdle && s.users > 0 {
		return false
	}
	delete(all.open, s.name)
	return true
}

// end forgets s at once and closes it in the background.
func (all *sessions) end(s *session, onlyIdle bool) {
	_, leave, err := all.life.enter(context.Background())
	if err != nil {
		return
	}
	if !all.remove(s, onlyIdle) {
		leave()
		return
	}
	s.end()
	go func() {
		defer leave()
		s.close()
	}()
}

func (all *sessions) closeAll() {
	all.mu.Lock()
	open := slices.Collect(maps.Values(all.open))
	clear(all.open)
	all.mu.Unlock()
	for _, s := range open {
		s.close()
	}
}

// CloseSession ends a caller's session and any call that is running in it.
func (e *Engine) CloseSession(ctx context.Context, caller, id string) error {
	_, leave, err := e.life.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	s := e.sessions.use(caller, id)
	if s == nil || !e.sessions.remove(s, false) {
		return NoSession(id)
	}
	s.close()
	return nil
}

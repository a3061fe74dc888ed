package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// sessions are an Engine's open sessions. One that nobody uses expires.
type sessions struct {
	life     *lifetime
	policies *policies
	// ended is given each session that had a sandbox, once that is gone.
	ended func(*session)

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
	if !all.policies.current().allows(name.caller, policy) {
		return nil, Refuse(ErrUnavailable, "the policy changed just as this call came; try again")
	}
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
	s.ended = all.ended
	s.expiry = time.AfterFunc(policy.SessionIdle, func() { all.end(s, true) })
	all.open[name], s.users, s.opened = s, 1, time.Now()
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
		s.used = time.Now()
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

// endWhere ends the sessions that match, and any call that is running in one.
func (all *sessions) endWhere(match func(*session) bool) {
	all.mu.Lock()
	open := slices.Collect(maps.Values(all.open))
	all.mu.Unlock()
	for _, s := range open {
		if match(s) {
			all.end(s, false)
		}
	}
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

func (all *sessions) addLanguage(s *session, id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.languages = union(s.languages, []string{id})
}

// A SessionInfo describes an open session.
type SessionInfo struct {
	ID        string
	Languages []string
	// Idle is zero while it has a call.
	Age, Idle time.Duration
}

// Sessions lists a caller's open sessions, the oldest first.
func (e *Engine) Sessions(caller string) (infos []SessionInfo) {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	now := time.Now()
	for name, s := range e.sessions.open {
		if name.caller != caller {
			continue
		}
		info := SessionInfo{ID: name.id, Languages: append([]string{}, s.languages...), Age: now.Sub(s.opened)}
		if s.users == 0 {
			info.Idle = now.Sub(s.used)
		}
		infos = append(infos, info)
	}
	slices.SortFunc(infos, func(a, b SessionInfo) int { return cmp.Compare(b.Age, a.Age) })
	return infos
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

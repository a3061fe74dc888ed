package sandpit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/queue"
)

// newSession is the Request.Session that starts one.
const newSession = "new"

// sessions are a Runner's open sessions. One that nobody uses expires.
type sessions struct {
	mu   sync.Mutex
	open map[sessionName]*session
}

type sessionName struct{ caller, id string }

// add registers s as in use, unless its caller already has the most allowed.
func (all *sessions) add(s *session, most int) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name := range all.open {
		if name.caller == s.name.caller {
			most--
		}
	}
	if most <= 0 {
		return false
	}
	if all.open == nil {
		all.open = map[sessionName]*session{}
	}
	all.open[s.name], s.users = s, 1
	return true
}

// use returns a session, or nil. It does not expire until rest is called.
func (all *sessions) use(caller, id string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.open[sessionName{caller, id}]
	if s != nil {
		s.users++
	}
	return s
}

func (all *sessions) rest(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users--; s.users == 0 && all.open[s.name] == s {
		s.expiry.Reset(s.idleLimit)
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

func (all *sessions) removeAll() []*session {
	all.mu.Lock()
	defer all.mu.Unlock()
	open := slices.Collect(maps.Values(all.open))
	clear(all.open)
	return open
}

func errNoSession(id string) error {
	return refuse(ErrNotFound, `the session %.80q has ended or never existed; pass session "new" to start one`, id)
}

// joinSession finds or starts the request's session and waits for the call's
// turn in it. The context that it returns ends with the session.
func (r *Runner) joinSession(ctx context.Context, x *execution) (context.Context, error) {
	s, err := r.findSession(x.job)
	if err != nil {
		return ctx, err
	}
	x.session = s
	x.undo.add(func() { r.sessions.rest(s) })
	ctx, unbind := bind(ctx, s.life, func() error { return errNoSession(s.name.id) })
	x.undo.add(unbind)
	release, err := s.turns.Enter(ctx, "")
	if errors.Is(err, queue.ErrFull) {
		return ctx, refuse(ErrBusy, "busy: too many calls are waiting in this session; its calls run one at a time")
	} else if err != nil {
		return ctx, err
	}
	x.undo.add(release)
	if s.life.Err() != nil {
		return ctx, errNoSession(s.name.id)
	}
	return ctx, nil
}

func (r *Runner) findSession(j *job) (*session, error) {
	if id := j.request.Session; id != newSession {
		if s := r.sessions.use(j.options.Caller, id); s != nil {
			return s, nil
		}
		return nil, errNoSession(id)
	}
	if j.options.NoNewSessions {
		return nil, refuse(ErrUnavailable, "this server starts no new sessions now; try again shortly")
	}
	s := makeSession(sessionName{j.options.Caller, j.newID()}, r.policy.SessionIdle)
	s.expiry = time.AfterFunc(s.idleLimit, func() { r.endSession(s, true) })
	if !r.sessions.add(s, r.policy.MaxSessions) {
		s.close()
		return nil, refuse(ErrBusy, "%d sessions are open, the most allowed; use one of them, or end one with close_session", r.policy.MaxSessions)
	}
	return s, nil
}

// leaveSession names the session in result, or ends it if nobody could use it again.
func (r *Runner) leaveSession(x *execution, result *Result, err error) {
	s := x.session
	switch {
	case x.sandbox != nil && !x.sandbox.Alive():
		result.Notes = append(result.Notes, `the session's sandbox ended, so its state and files are lost; pass session "new" to start another`)
	case err != nil && x.request.Session == newSession, s.life.Err() != nil:
	default:
		result.Session = s.name.id
		if x.sandbox != nil {
			s.last.Store(&lastCall{x.sandbox.box, result.ID})
		}
		return
	}
	r.endSession(s, false)
}

// endSession forgets s at once and closes it in the background.
func (r *Runner) endSession(s *session, onlyIdle bool) {
	_, leave, err := r.enter(context.Background())
	if err != nil {
		return
	}
	if !r.sessions.remove(s, onlyIdle) {
		leave()
		return
	}
	s.end()
	go func() {
		defer leave()
		s.close()
	}()
}

// CloseSession ends a session and any call that is running in it.
func (r *Runner) CloseSession(ctx context.Context, id string) error {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	s := r.sessions.use(call.From(ctx).Caller, id)
	if s == nil || !r.sessions.remove(s, false) {
		return errNoSession(id)
	}
	s.close()
	return nil
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/engine/queue"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// sessionPlaces lets half as many calls wait in one session.
const sessionPlaces = 128

// A session is one sandbox that outlives its calls, which are its cells.
// Every language shares it, each with a driver of its own.
type session struct {
	name       sessionName
	policy     *Policy
	life       context.Context
	end        context.CancelFunc
	turns      *queue.Queue
	last       atomic.Pointer[lastCall]
	background *background
	ended      func(*session)

	// The lock of sessions guards these.
	users  int
	expiry *time.Timer
	// used is when its last call ended, and languages are those of the calls that have begun.
	opened, used time.Time
	languages    []string

	// The rest belongs to the call whose turn it is. sandbox is nil until the first cell runs.
	sandbox *lease
	// first is the runtime that the sandbox was made for, and shows what else it was given.
	first *toolchain.Runtime
	shows []sandbox.Mount
	// generation is the cache's when the sandbox was made.
	generation string
	drivers    map[string]*lang.Process
	packages   packages.Session
	copies     copyHistory
	hosted     hostedFolders
}

type sessionName struct{ caller, id string }

// lastCall is what ReadFile needs of a session, without waiting for a turn.
type lastCall struct {
	box *sandbox.Box
	id  string
}

func newSession(name sessionName, policy *Policy, store *spool.Store) *session {
	s := &session{name: name, policy: policy, turns: queue.New(1, sessionPlaces), drivers: map[string]*lang.Process{}}
	s.background = &background{store: store}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// close stops any running cell and waits until the sandbox is gone.
func (s *session) close() {
	s.end()
	s.expiry.Stop()
	release, _ := s.turns.Wait(context.Background(), "") // only a context can make it fail
	defer release()
	if s.sandbox != nil {
		s.sandbox.Close()
		s.ended(s)
	}
	s.background.close()
	s.packages.Release()
}

// accepts refuses a cell that the sandbox was not made for: a started sandbox can gain no mount.
func (s *session) accepts(policy *Policy, rt *toolchain.Runtime) error {
	var reason string
	switch {
	case policy.sessionKey != s.policy.sessionKey:
		reason = "the session began under another policy"
	case s.sandbox == nil:
		return nil
	case rt.Backend != s.first.Backend:
		reason = fmt.Sprintf("it has isolation %s and the session has %s", rt.Backend.Name(), s.first.Backend.Name())
	case rt.Image != s.first.Image:
		reason = fmt.Sprintf("it needs the image %s and the session has %s", rt.Image, s.first.Image)
	case !rt.Language.AllToolchains && slices.ContainsFunc(rt.Dirs, s.cannotSee):
		reason = "its toolchain was not there when the session began"
	default:
		return nil
	}
	return Refuse(ErrInvalid, `%s cannot run in this session: %s; pass session "new"`, rt.Language.ID, reason)
}

func (s *session) cannotSee(dir string) bool {
	return !slices.ContainsFunc(s.shows, func(m sandbox.Mount) bool {
		return strings.HasPrefix(dir+string(filepath.Separator), m.Source+string(filepath.Separator))
	})
}

// joinSession finds or starts the job's session and waits for the call's
// turn in it. The context that it returns ends with the session.
func (r *Run) joinSession(ctx context.Context) (context.Context, error) {
	s, err := r.findSession()
	if err != nil {
		return ctx, err
	}
	r.session = s
	r.joined.Store(s)
	r.cleanups.add(func() { r.engine.sessions.release(s) })
	ctx, unbind := bind(ctx, s.life, func() error { return NoSession(s.name.id) })
	r.cleanups.add(unbind)
	endTurn, err := s.turns.Enter(ctx, "")
	if errors.Is(err, queue.ErrFull) {
		return ctx, Refuse(ErrBusy, "busy: too many calls are waiting in this session; its calls run one at a time")
	} else if err != nil {
		return ctx, err
	}
	r.cleanups.add(endTurn)
	if s.life.Err() != nil {
		return ctx, NoSession(s.name.id)
	}
	return ctx, nil
}

func (r *Run) findSession() (*session, error) {
	job := &r.job
	switch {
	case job.Session != NewSession:
		if s := r.engine.sessions.use(job.Options.Caller, job.Session); s != nil {
			return s, nil
		}
		return nil, NoSession(job.Session)
	case job.Options.NoNewSessions:
		return nil, Refuse(ErrUnavailable, "this server starts no new sessions now; try again shortly")
	}
	return r.engine.sessions.start(sessionName{job.Options.Caller, job.Options.newID()}, job.Policy, r.engine.spool)
}

// leaveSession names the job's session in the outcome, or ends it if nobody could use it again.
func (r *Run) leaveSession(outcome *Outcome) {
	all, s := r.engine.sessions, r.session
	switch {
	case s == nil:
		// The job may have been refused before it reached its session.
		if s := all.use(r.job.Options.Caller, r.job.Session); s != nil {
			outcome.Session = s.name.id
			all.release(s)
		}
	case r.lease != nil && r.lease.box.Err() != nil:
		outcome.Notes = append(outcome.Notes,
			`the session's sandbox ended, so its state and files are lost; pass session "new" to start another`)
		all.end(s, false)
	case outcome.Err != nil && r.job.Session == NewSession, s.life.Err() != nil:
		all.end(s, false)
	default:
		outcome.Session = s.name.id
		if r.lease != nil {
			s.last.Store(&lastCall{r.lease.box, outcome.ID})
		}
	}
}

package sandpit

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/sandpit/sandpit/internal/engine"
)

// SessionInfo describes an open session.
type SessionInfo struct {
	ID string `json:"id"`
	// Languages are those of its calls so far.
	Languages []string `json:"languages"`
	AgeMS     int64    `json:"age_ms"`
	// IdleMS is the time since its last call ended, or 0 during a call.
	IdleMS int64 `json:"idle_ms"`
}

// Sessions lists the open sessions, the oldest first.
func (r *Runner) Sessions() []SessionInfo {
	infos := []SessionInfo{}
	for _, s := range engine.Of(r).Sessions(engine.OptionsOf(r).Caller) {
		infos = append(infos, SessionInfo{s.ID, s.Languages, s.Age.Milliseconds(), s.Idle.Milliseconds()})
	}
	return infos
}

// A Session runs programs in one sandbox, one after another. Python, JavaScript,
// TypeScript and Bash keep their variables between calls, and every language
// shares the working folder. It ends when it is closed or has been idle for
// Policy.SessionIdle; calls then fail with ErrNotFound.
type Session struct {
	runner *Runner
	// starting is held by the call that will learn the id.
	starting chan struct{}

	mu     sync.Mutex
	id     string
	closed bool
}

// NewSession returns a session. Its sandbox is made by its first Run.
func (r *Runner) NewSession() *Session {
	return &Session{runner: r, starting: make(chan struct{}, 1)}
}

// ID is the session's value for Request.Session, or empty before its first Run.
func (s *Session) ID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// Run is Runner.Run in this session. It ignores request.Session.
func (s *Session) Run(ctx context.Context, request Request) (*Result, error) {
	select {
	case s.starting <- struct{}{}:
	case <-ctx.Done():
		return notRun(ctx.Err())
	}
	s.mu.Lock()
	id, closed := s.id, s.closed
	s.mu.Unlock()
	if request.Session = id; id != "" || closed {
		<-s.starting
		if closed {
			return notRun(engine.NoSession(id))
		}
		return s.runner.Run(ctx, request)
	}
	defer func() { <-s.starting }()
	request.Session = engine.NewSession
	result, err := s.runner.Run(ctx, request)
	s.mu.Lock()
	s.id, closed = result.Session, s.closed
	s.mu.Unlock()
	if closed {
		s.Close()
	}
	return result, err
}

func notRun(err error) (*Result, error) {
	outcome := &engine.Outcome{Verdict: engine.Blame(err)}
	return new(resultOf(outcome)), outcome.Err
}

// ReadFile is Runner.ReadFile for this session.
func (s *Session) ReadFile(ctx context.Context, path string) (io.ReadSeekCloser, FileInfo, error) {
	return s.runner.ReadFile(ctx, s.ID(), path)
}

// Close ends the session. It is no error if it has ended already.
func (s *Session) Close() error {
	s.mu.Lock()
	id := s.id
	s.closed = true
	s.mu.Unlock()
	err := s.runner.CloseSession(context.Background(), id)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrUnavailable) {
		return nil
	}
	return err
}

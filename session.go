package sandpit

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/sandpit/sandpit/internal/call"
)

// A Session runs programs in one sandbox, one after another. Python, JavaScript,
// TypeScript and Bash keep their variables between calls, and every language
// shares the working folder. It ends when it is closed or has been idle for
// Policy.SessionIdle; calls then fail with ErrNotFound.
type Session struct {
	runner *Runner
	// starting is held by the call that will learn the id.
	starting chan struct{}

	mu     sync.Mutex
	name   sessionName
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
	return s.name.id
}

// Run is Runner.Run in this session. It ignores request.Session.
func (s *Session) Run(ctx context.Context, request Request) (*Result, error) {
	select {
	case s.starting <- struct{}{}:
	case <-ctx.Done():
		return unrun(ctx.Err())
	}
	s.mu.Lock()
	id, closed := s.name.id, s.closed
	s.mu.Unlock()
	if request.Session = id; id != "" || closed {
		<-s.starting
		if closed {
			return unrun(errNoSession(id))
		}
		return s.runner.Run(ctx, request)
	}
	defer func() { <-s.starting }()
	request.Session = newSession
	result, err := s.runner.Run(ctx, request)
	s.mu.Lock()
	s.name, closed = sessionName{call.From(ctx).Caller, result.Session}, s.closed
	s.mu.Unlock()
	if closed {
		s.Close()
	}
	return result, err
}

func unrun(err error) (*Result, error) {
	v := blame(err)
	return &Result{Status: v.status, ExitCode: v.code, Error: v.message, Retry: v.retry}, v.err
}

// ReadFile is Runner.ReadFile for this session.
func (s *Session) ReadFile(ctx context.Context, path string) (io.ReadSeekCloser, FileInfo, error) {
	return s.runner.ReadFile(ctx, s.ID(), path)
}

// Close ends the session. It is no error if it has ended already.
func (s *Session) Close() error {
	s.mu.Lock()
	name := s.name
	s.closed = true
	s.mu.Unlock()
	ctx := call.With(context.Background(), func(o *call.Options) { o.Caller = name.caller })
	if err := s.runner.CloseSession(ctx, name.id); !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrUnavailable) {
		return err
	}
	return nil
}

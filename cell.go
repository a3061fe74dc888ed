package sandpit

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/queue"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// sessionPlaces lets half as many calls wait in one session.
const sessionPlaces = 128

// A session is one sandbox that outlives its calls, which are its cells.
// Every language shares it, each with a driver of its own.
type session struct {
	name      sessionName
	idleLimit time.Duration
	life      context.Context
	end       context.CancelFunc
	turns     *queue.Queue
	last      atomic.Pointer[lastCall]

	// The lock of sessions guards these.
	users  int
	expiry *time.Timer

	// The rest belongs to the call whose turn it is. sandbox is nil until the first cell runs.
	sandbox *ready
	// first is the runtime that the sandbox was made for, and shows what else it was given.
	first      *language.Runtime
	shows      []sandbox.Mount
	generation string
	drivers    map[string]*driver.Process
	// pins holds the newest environment of each kind of package, and held all
	// that a driver may still read.
	pins map[string]*deps.Environment
	// python is the newest of them that has Python packages.
	python *deps.Environment
	held   []*deps.Environment
	// project is what its calls have said about indexes and versions.
	project deps.Project
}

// lastCall is what ReadFile needs of a session, without waiting for a turn.
type lastCall struct {
	box *sandbox.Box
	id  string
}

func makeSession(name sessionName, idleLimit time.Duration) *session {
	s := &session{
		name: name, idleLimit: idleLimit, turns: queue.New(1, sessionPlaces),
		drivers: map[string]*driver.Process{}, pins: map[string]*deps.Environment{},
	}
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
	}
	for _, packages := range s.held {
		packages.Release()
	}
}

// pin takes over an environment, whose versions later cells keep to.
func (s *session) pin(kind string, packages *deps.Environment) {
	if old := s.pins[kind]; packages.Key != "" && (old == nil || old.Key != packages.Key) {
		s.pins[kind], s.held = packages, append(s.held, packages)
	} else if old != packages {
		packages.Release()
	}
	if packages.PythonSite() != "" {
		s.python = s.pins[kind]
	}
}

// onDeno says that the session's JavaScript state is Deno's.
func (s *session) onDeno() bool { return s.drivers[driver.Deno] != nil }

// admits refuses a runtime that the sandbox was not made for: a started sandbox can gain no mount.
func (s *session) admits(rt *language.Runtime) error {
	if s.sandbox == nil {
		return nil
	}
	unseen := func(dir string) bool {
		return !slices.ContainsFunc(s.shows, func(m sandbox.Mount) bool {
			return strings.HasPrefix(dir+string(filepath.Separator), m.Source+string(filepath.Separator))
		})
	}
	var reason string
	switch {
	case rt.Backend != s.first.Backend:
		reason = fmt.Sprintf("it has isolation %s and the session has %s", rt.Backend.Name(), s.first.Backend.Name())
	case rt.Image != s.first.Image:
		reason = fmt.Sprintf("it needs the image %s and the session has %s", rt.Image, s.first.Image)
	case !rt.Language.AllToolchains && slices.ContainsFunc(rt.Dirs, unseen):
		reason = "its toolchain was not there when the session began"
	default:
		return nil
	}
	return refuse(ErrInvalid, `%s cannot run in this session: %s; pass session "new"`, rt.Language.ID, reason)
}

// executeCell runs the program in its session.
func (r *Runner) executeCell(ctx context.Context, x *execution) error {
	s := x.session
	if err := r.readySandbox(ctx, x); err != nil {
		return err
	}
	if err := r.addSessionVenv(ctx, s.sandbox, x.runtime); err != nil {
		return err
	}
	if s.python != nil {
		// A sandbox that the session has moved to does not show them yet.
		if err := s.sandbox.venv.Show(x.runtime.Backend, s.python.PythonSite()); err != nil {
			return err
		}
	}
	x.sandbox = s.sandbox
	// A cell may run "git init" and the next "git commit".
	defer func() { s.sandbox.snapshot.AdoptRepositories(r.snapshot()) }()
	name := x.runtime.Language.Driver
	if !driver.Serves(name, true) {
		return r.perform(ctx, x, nil)
	}
	p, err := r.resident(ctx, x)
	if err == nil {
		err = x.putStdin()
	}
	if err != nil {
		return err
	}
	err = r.perform(ctx, x, p)
	if !p.Alive() && s.sandbox.Alive() {
		delete(s.drivers, name)
		x.stateLost("ended or had to be killed")
	}
	if x.packages != nil && s.generation != r.store.Generation() {
		x.notes = append(x.notes, `the cache was deleted after this session began, so it cannot see packages; pass session "new"`)
	}
	return err
}

// resident returns the session's driver for the cell, and starts it if need be.
func (r *Runner) resident(ctx context.Context, x *execution) (*driver.Process, error) {
	s, name := x.session, x.runtime.Language.Driver
	switch old := s.drivers[name]; {
	case old == nil:
	case !old.Alive():
		x.stateLost("ended between calls")
	default:
		return old, nil
	}
	delete(s.drivers, name)
	// An earlier cell may have left a lower limit.
	if err := s.sandbox.box.Begin(r.policy.Memory); err != nil {
		return nil, err
	}
	p, err := r.startDriver(ctx, s.sandbox, x.runtime, true)
	if err == nil {
		s.drivers[name] = p
	}
	return p, err
}

func (x *execution) stateLost(how string) {
	x.notes = append(x.notes, fmt.Sprintf("%s %s, so its state was lost (variables, functions and imports); the session's files stay", x.runtime.Language.Name, how))
}

// stdinName is the file in the private folder that a session's driver reads as the cell's input.
const stdinName = "stdin"

func (x *execution) stdinFile() string {
	if x.input() == nil {
		return ""
	}
	return x.sandbox.box.Dirs.Private + "/" + stdinName
}

func (x *execution) putStdin() error {
	input := x.input()
	if input == nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(input, MaxRequestBytes+1))
	if err != nil {
		return refuse(ErrInvalid, "reading the input: %v", err)
	}
	if len(data) > MaxRequestBytes {
		return errRequestTooLarge()
	}
	return x.sandbox.box.Put(x.sandbox.box.Dirs.Private, []sandbox.File{{Path: stdinName, Data: data}})
}

// Package template keeps sandboxes that others are started within, which so
// inherit a finished root. Some hold a started Python that forks once for each
// run, which is far quicker than starting one, above all when it has pandas loaded.
//
// A template reads no request. It lives as long as a sandbox within it
// does, so the pool that holds those decides when it goes.
package template

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/venv"
)

const (
	// mostLoaded is how many templates may hold packages at once.
	mostLoaded = 3
	// grace keeps a template between one sandbox's end and its replacement's start.
	grace = 5 * time.Second
	// rest is how long a template that would not start is not tried again.
	rest = time.Minute
)

// ErrUnavailable is a template that is not to be had just now. A fresh interpreter does as well.
var ErrUnavailable = errors.New("no template is available")

// A Plan describes a template.
type Plan struct {
	// Key is the same for plans that are interchangeable.
	Key     string
	Runtime *language.Runtime
	// Forks says that it holds a Python. Otherwise it holds no process.
	Forks bool
	// Env adds to the toolchain's variables.
	Env  []string
	Venv venv.Plan
	// Load is what it imports beforehand. Its zero value is nothing.
	Load Load
}

// A Set holds a Runner's templates.
type Set struct {
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	mu    sync.Mutex
	byKey map[string]*template
}

type template struct {
	loaded bool
	// box and err are set when started is closed.
	started chan struct{}
	box     *sandbox.Box
	err     error
	// users counts the sandboxes within it. unused is signalled when that falls to none.
	users  int
	unused chan struct{}
}

// New returns an empty Set.
func New() *Set {
	s := &Set{byKey: map[string]*template{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends every template, and with them any sandbox within one.
func (s *Set) Close() {
	s.end()
	s.work.Wait()
}

// Running says whether the template with this key can fork at once.
func (s *Set) Running(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.byKey[key]
	return t != nil && t.box != nil && t.box.Err() == nil
}

// Started is a sandbox within a template.
type Started struct {
	Box  *sandbox.Box
	Venv *venv.Venv
	// Driver is a confined fork, where the template forks.
	Driver *driver.Process
}

// Start returns a new sandbox within the template, which it starts if need be.
func (s *Set) Start(ctx context.Context, plan Plan, spec sandbox.Spec) (_ Started, err error) {
	t, err := s.use(plan, spec)
	if err != nil {
		return Started{}, err
	}
	defer func() {
		if err != nil {
			s.leave(t)
		}
	}()
	select {
	case <-t.started:
	case <-ctx.Done():
		return Started{}, ctx.Err()
	}
	if t.err != nil {
		return Started{}, t.err
	}
	spec.Within = t.box
	started, err := startWithin(ctx, plan, spec)
	if err != nil {
		if ctx.Err() == nil {
			s.retire(plan.Key, t)
		}
		return Started{}, err
	}
	go func() {
		<-started.Box.Done()
		s.leave(t)
	}()
	return started, nil
}

func startWithin(ctx context.Context, plan Plan, spec sandbox.Spec) (s Started, err error) {
	if s.Box, err = plan.Runtime.Start(ctx, spec); err != nil {
		return s, err
	}
	if s.Venv, err = createVenv(plan, s.Box); err == nil && plan.Forks {
		command := driver.Plan(plan.Runtime.Toolchain, s.Box.Dirs, false).Command
		command.Env, command.Fork = slices.Concat(command.Env, plan.Env), true
		command = s.Venv.Activate(plan.Runtime.Toolchain, command)
		s.Driver, err = driver.Open(ctx, s.Box, driver.Python, driver.Launch{Command: command})
	}
	if err != nil {
		s.Box.Close()
	}
	return s, err
}

// createVenv gives a template and each sandbox within it the same environment, at the same path.
func createVenv(plan Plan, box *sandbox.Box) (*venv.Venv, error) {
	v, err := plan.Venv.Create(box)
	if err != nil {
		return nil, err
	}
	return v, v.Show(plan.Runtime.Backend, plan.Load.Site)
}

func (s *Set) use(plan Plan, spec sandbox.Spec) (*template, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.byKey[plan.Key]
	if t == nil {
		t = &template{loaded: plan.Load.Modules != nil, started: make(chan struct{}), unused: make(chan struct{}, 1)}
		loaded := 0
		for _, other := range s.byKey {
			if other.loaded {
				loaded++
			}
		}
		if s.life.Err() != nil || t.loaded && loaded >= mostLoaded {
			return nil, ErrUnavailable
		}
		s.byKey[plan.Key] = t
		s.work.Go(func() { s.keep(t, plan, spec) })
	}
	t.users++
	return t, nil
}

func (s *Set) leave(t *template) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.users--; t.users == 0 {
		select {
		case t.unused <- struct{}{}:
		default:
		}
	}
}

// retire has the next fork come from a new template. The runs within this one go on.
func (s *Set) retire(key string, t *template) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey[key] == t {
		delete(s.byKey, key)
	}
}

// keep starts a template and holds it until it falls out of use, as one that has died soon does.
func (s *Set) keep(t *template, plan Plan, spec sandbox.Spec) {
	defer s.retire(plan.Key, t)
	box, ended, err := start(s.life, plan, spec)
	s.mu.Lock()
	t.box, t.err = box, err
	s.mu.Unlock()
	close(t.started)
	if err != nil {
		select {
		case <-time.After(rest):
		case <-s.life.Done():
		}
		return
	}
	defer box.Close()
	for idle := (<-chan time.Time)(nil); ; {
		select {
		case <-t.unused:
			idle = time.After(grace)
		case <-idle:
			if s.retireUnused(plan.Key, t) {
				return
			}
		case <-ended:
			s.retire(plan.Key, t)
			ended = nil
		case <-s.life.Done():
			return
		}
	}
}

func (s *Set) retireUnused(key string, t *template) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.users == 0 && s.byKey[key] == t {
		delete(s.byKey, key)
	}
	return t.users == 0
}

func start(ctx context.Context, plan Plan, spec sandbox.Spec) (_ *sandbox.Box, ended <-chan struct{}, _ error) {
	spec.Template, spec.Proxy = true, nil
	box, err := plan.Runtime.Start(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	if !plan.Forks {
		return box, box.Done(), nil
	}
	launch := driver.PlanTemplate(plan.Runtime.Toolchain, box.Dirs, plan.Load.Modules)
	launch.Command.Env = slices.Concat(launch.Command.Env, plan.Env)
	launch.Command.Linger = true // Its end must not be that of the runs within.
	var p *driver.Process
	v, err := createVenv(plan, box)
	if err = cmp.Or(err, box.Put(box.Dirs.Home, plan.Load.Home), box.Put(box.Dirs.Template, launch.Files)); err == nil {
		p, err = driver.Open(ctx, box, driver.Python, driver.Launch{Command: v.Activate(plan.Runtime.Toolchain, launch.Command)})
	}
	if err != nil {
		return nil, nil, errors.Join(err, box.Close())
	}
	return box, p.Done(), nil
}

// Package tier knows which isolation tiers work on this host. It finds out by
// probing, and remembers on disk so that a short-lived process need not.
package tier

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// The values of the isolation setting.
const (
	Auto       = "auto"
	Namespaces = "namespaces"
	Landlock   = "landlock"
	Container  = "container"
	None       = "none"
	// PreferContainer is Auto with the container tier first.
	PreferContainer = "prefer-container"
)

const (
	// failureLife is how soon a fixed host gets its better tier back.
	failureLife  = time.Minute
	probeTimeout = time.Minute
)

// Candidates lists the tiers that a setting allows, the best first.
func Candidates(setting string) []string {
	switch setting {
	case Auto:
		if runtime.GOOS != "linux" {
			return []string{Container}
		}
		return []string{Namespaces, Landlock, Container}
	case PreferContainer:
		return []string{Container, Namespaces, Landlock}
	}
	return []string{setting}
}

// Images is a backend whose toolchains come in images instead of from the host.
type Images interface {
	// Inspect gives what identifies an image's content, and its variables. It pulls one that is missing.
	Inspect(ctx context.Context, image string) (digest string, env []string, err error)
}

// A Set holds the backends, each made when it is first needed.
type Set struct {
	spec sandbox.Spec
	memo memo
	// tiers does not change after New.
	tiers map[string]*state
}

type state struct {
	mu      sync.Mutex
	open    func() sandbox.Backend
	backend sandbox.Backend
	// unfit is why the tier cannot enforce the policy.
	unfit error
	last  verdict
}

// A verdict is the outcome of a probe.
type verdict struct {
	At    time.Time
	Error string
}

func (v verdict) current() bool {
	return !v.At.IsZero() && (v.Error == "" || time.Since(v.At).Abs() < failureLife)
}

// New returns a set whose sandboxes will be like spec. It does no work.
func New(cacheDir string, spec sandbox.Spec, backends map[string]func() sandbox.Backend) *Set {
	s := &Set{spec: spec, memo: memo{cacheDir}, tiers: map[string]*state{}}
	for name, open := range backends {
		s.tiers[name] = &state{open: open}
	}
	return s
}

var errAbsent = errors.New("it is not part of this build")

// Backend returns the named tier if it works and can enforce the policy. It
// probes only when no verdict is remembered, or when the last was a failure
// from before since.
func (s *Set) Backend(ctx context.Context, name string, since time.Time) (sandbox.Backend, error) {
	t := s.lock(name)
	if t == nil {
		return nil, errAbsent
	}
	defer t.mu.Unlock()
	if t.last.At.IsZero() {
		t.last = s.memo.recall(name)
	}
	if !t.last.current() || t.last.Error != "" && t.last.At.Before(since) {
		if _, err := s.probe(ctx, name, t); err != nil {
			return nil, err
		}
	}
	if t.last.Error != "" {
		return nil, errors.New(t.last.Error)
	}
	return t.backend, t.unfit
}

// Probe tries the named tier afresh.
func (s *Set) Probe(ctx context.Context, name string) (sandbox.Report, error) {
	t := s.lock(name)
	if t == nil {
		return sandbox.Report{}, errAbsent
	}
	defer t.mu.Unlock()
	report, err := s.probe(ctx, name, t)
	if err == nil {
		err = t.unfit
	}
	return report, err
}

// Close closes the backends that were made.
func (s *Set) Close() error {
	var errs []error
	for _, t := range s.tiers {
		t.mu.Lock()
		if t.backend != nil {
			errs = append(errs, t.backend.Close())
		}
		t.mu.Unlock()
	}
	return errors.Join(errs...)
}

func (s *Set) lock(name string) *state {
	t := s.tiers[name]
	if t == nil {
		return nil
	}
	t.mu.Lock()
	if t.backend == nil {
		t.backend = t.open()
		if checker, ok := t.backend.(interface{ Check(sandbox.Spec) error }); ok {
			t.unfit = checker.Check(s.spec)
		}
	}
	return t
}

func (s *Set) probe(ctx context.Context, name string, t *state) (sandbox.Report, error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := t.backend.Probe(bounded)
	if ctx.Err() != nil {
		// A caller that gave up has learnt nothing about the host.
		return report, ctx.Err()
	}
	t.last = verdict{At: time.Now()}
	if err != nil {
		t.last.Error = err.Error()
	}
	s.memo.remember(name, t.last)
	return report, err
}

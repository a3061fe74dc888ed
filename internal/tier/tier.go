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
	// fits says that the tier has been seen to accept the policy.
	fits bool
	// works is the outcome of the last probe, and worked says that any has passed.
	works, worked bool
	// refusal is why the host has no such tier, as found at refusedAt.
	refusal   error
	refusedAt time.Time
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
// probes unless the tier is known to work, or was refused lately and not before since.
func (s *Set) Backend(ctx context.Context, name string, since time.Time) (sandbox.Backend, error) {
	t := s.lock(name)
	if t == nil {
		return nil, errAbsent
	}
	defer t.mu.Unlock()
	if t.refusal != nil && time.Since(t.refusedAt) < failureLife && !t.refusedAt.Before(since) {
		return nil, t.refusal
	}
	if !t.works {
		if _, err := s.probe(ctx, name, t); err != nil {
			return nil, err
		}
	}
	return t.backend, s.checkPolicy(name, t)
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
		err = s.checkPolicy(name, t)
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
		t.backend, t.works = t.open(), s.memo.works(name)
	}
	return t
}

func (s *Set) probe(ctx context.Context, name string, t *state) (sandbox.Report, error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := t.backend.Probe(bounded)
	if ctx.Err() != nil {
		// A caller that gave up has learnt nothing about the host.
		return report, final{ctx.Err()}
	}
	t.works, t.refusal = err == nil, nil
	switch {
	case err == nil:
		t.worked = true
		s.memo.remember(name)
	case sandbox.Passing(err), name == Container && t.worked: // An engine that has answered may be restarting.
		err = final{err}
	default:
		t.refusal, t.refusedAt = err, time.Now()
		s.memo.forget(name)
	}
	return report, err
}

// checkPolicy keeps no refusal, since a mount that is missing now may be back for the next call.
func (s *Set) checkPolicy(name string, t *state) error {
	checker, ok := t.backend.(interface{ Check(sandbox.Spec) error })
	if t.fits || !ok {
		return nil
	}
	err := checker.Check(s.spec)
	t.fits = err == nil
	// What the best tier cannot protect, another would take only by protecting less.
	if err != nil && (name == Namespaces || sandbox.Passing(err)) {
		return final{err}
	}
	return err
}

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final says that an error of Backend or Probe ends the search for a tier. Trying
// the next one would lower a call's isolation for a reason that may pass.
func Final(err error) bool { return errors.As(err, new(final)) }

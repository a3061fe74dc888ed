package tiers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	// failureLife is how soon a fixed host gets its better tier back.
	failureLife  = time.Minute
	probeTimeout = time.Minute
)

// A Set holds the tiers' backends, each made when it is first needed.
type Set struct {
	options sandbox.Options
	record  record

	mu     sync.Mutex
	states map[string]*state
}

type state struct {
	tier    sandbox.Tier
	backend sandbox.Backend

	mu sync.Mutex
	// accepted holds the specs that the tier has been seen to accept.
	accepted map[*sandbox.Spec]bool
	// works is the outcome of the last probe, and worked says that any has passed.
	works, worked bool
	// refusal is why the host has no such tier, as found at refusedAt.
	refusal   error
	refusedAt time.Time
}

// NewSet does no work.
func NewSet(options sandbox.Options) *Set {
	return &Set{options: options, record: record{options.CacheDir}, states: map[string]*state{}}
}

// Backend returns the tier's backend if it works and can enforce spec, which must not change afterwards.
// It probes unless the tier is known to work, or was refused lately and not before since.
func (s *Set) Backend(ctx context.Context, tier sandbox.Tier, spec *sandbox.Spec, since time.Time) (sandbox.Backend, error) {
	t := s.state(tier)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal != nil && time.Since(t.refusedAt) < failureLife && !t.refusedAt.Before(since) {
		return nil, t.refusal
	}
	if !t.works {
		if _, err := s.probe(ctx, t); err != nil {
			return nil, err
		}
	}
	return t.backend, t.check(spec)
}

// Probe tries the tier afresh.
func (s *Set) Probe(ctx context.Context, tier sandbox.Tier, spec *sandbox.Spec) (sandbox.Report, error) {
	t := s.state(tier)
	t.mu.Lock()
	defer t.mu.Unlock()
	report, err := s.probe(ctx, t)
	if err == nil {
		err = t.check(spec)
	}
	return report, err
}

// ForgetSpecs lets go of the specs that were accepted, since some may be out of use. The others are checked again.
func (s *Set) ForgetSpecs() {
	s.mu.Lock()
	states := slices.Collect(maps.Values(s.states))
	s.mu.Unlock()
	for _, t := range states {
		t.mu.Lock()
		clear(t.accepted)
		t.mu.Unlock()
	}
}

// Close closes the backends that were made.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, t := range s.states {
		errs = append(errs, t.backend.Close())
	}
	return errors.Join(errs...)
}

func (s *Set) state(tier sandbox.Tier) *state {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.states[tier.Name]
	if t == nil {
		t = &state{tier: tier, backend: tier.New(s.options), works: s.record.works(tier.Name), accepted: map[*sandbox.Spec]bool{}}
		s.states[tier.Name] = t
	}
	return t
}

func (s *Set) probe(ctx context.Context, t *state) (sandbox.Report, error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := t.backend.Probe(bounded)
	if ctx.Err() != nil {
		// A caller that gave up has learnt nothing about the host.
		return report, final{ctx.Err()}
	}
	t.works, t.refusal = err == nil, nil
	mayBeRestarting := !t.tier.Steady && t.worked
	switch {
	case err == nil:
		if t.worked = true; t.tier.Steady {
			s.record.remember(t.tier.Name)
		}
	case sandbox.Transient(err), mayBeRestarting:
		err = final{err}
	default:
		t.refusal, t.refusedAt = err, time.Now()
		s.record.forget(t.tier.Name)
	}
	return report, err
}

// check keeps no refusal, since a mount that is missing now may be back for the next call.
func (t *state) check(spec *sandbox.Spec) error {
	checker, ok := t.backend.(sandbox.Checker)
	if !ok || t.accepted[spec] {
		return nil
	}
	switch err := checker.Check(*spec); {
	case err == nil:
		t.accepted[spec] = true
		return nil
	case !t.tier.HandsOn, sandbox.Transient(err):
		return final{err}
	default:
		return err
	}
}

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final says that an error of Backend or Probe ends the search for a tier. Trying
// the next one would lower a call's isolation for a reason that may pass.
func Final(err error) bool { return errors.As(err, new(final)) }

package packages

import (
	"context"
	"errors"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
)

// An Install is one query's work with the network, under one timeout.
// It is what an ecosystem's Lock and Install are given to work with.
type Install struct {
	Query
	// Ctx ends at the timeout, or as soon as an index proves to be out of order.
	Ctx     context.Context
	Gateway *gateway.Gateway
	// FinalDir is where the cache moves the folder that Ecosystem.Install fills.
	FinalDir string

	m *Manager
}

// withGateway is the one way to the network.
func (m *Manager) withGateway(ctx context.Context, q Query, do func(*Install) error) error {
	if m.options.NoInstall {
		return notCachedError(q)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, m.options.Timeout, HostFailure(
		"installing %s timed out after %v; the package index may be slow: try again, or raise --install-timeout",
		Brief(q.Specs), m.options.Timeout))
	defer cancel()
	routes, err := q.ecosystem.Routes(q, m.options)
	if err != nil {
		return err
	}
	in := &Install{Query: q, m: m}
	in.Gateway, in.Ctx = gateway.Open(ctx, routes...)
	defer in.Gateway.Close()
	return in.Explain(do(in))
}

func notCachedError(q Query) error {
	var names []string
	for _, s := range q.Specs {
		names = append(names, s.ID())
	}
	fix := "the operator can add packages with: sandpit warm " + q.Language.ID + " --dep PACKAGE"
	if q.foreignTo != nil {
		fix = "the operator can add packages with: sandpit warm " + q.foreignTo.ID + " --dep " + q.ecosystem.Name() + ":PACKAGE"
	}
	if !q.sameAsOperators(slices.Values(names)) || slices.ContainsFunc(q.Specs, Spec.Hashed) {
		fix = "the request has package settings or hashes of its own, so the operator must run it once without --no-install"
	}
	return Failure("the cache has no environment with %s under the present index settings, "+
		"and --no-install forbids making one; %s", Brief(q.Specs), fix)
}

// resolve chooses the query's versions.
func (in *Install) resolve() (r resolution, lock string, err error) {
	progress.Report(in.Ctx, "Resolving %s", Brief(in.Specs))
	if r, err = in.checkExistence(); err != nil || len(r.Specs) == 0 {
		return r, "", err
	}
	lock, err = in.ecosystem.Lock(in, r.Specs)
	// A guess must not stop a program that may run without it.
	specsAtFault := IsFinal(err) && in.Ctx.Err() == nil && in.Gateway.Denial() == nil
	if tries := withFewerGuesses(r.Specs); specsAtFault && len(tries) > 0 {
		r.Dropped = []string{guessesLeftOut(err)}
		r.Specs, lock, err = in.lockFirst(tries)
	}
	r.Environment = "env-" + in.Key(in.settingsKey, lock)
	return r, lock, err
}

// Options gives the operator's rules.
func (in *Install) Options() Options { return in.m.options }

// DecodeSpecs reads a lock that was made of specs with Encode.
func (in *Install) DecodeSpecs(lock string) ([]Spec, error) { return in.m.decodeSpecs([]byte(lock)) }

// Share holds an entry of the cache that several installs may need, and has fill make it if no other has.
func (in *Install) Share(area cache.Area, language, key string, fill cache.FillFunc) (*cache.Entry, error) {
	entry, _, err := in.m.fillShared(in.Ctx, area, language, key, fill)
	return entry, err
}

// ShareNewest is Share for the entry stem+version, which makes those of other versions needless.
func (in *Install) ShareNewest(area cache.Area, stem, version string, fill cache.FillFunc) (*cache.Entry, error) {
	entry, made, err := in.m.fillShared(in.Ctx, area, "", stem+version, fill)
	if made {
		for _, key := range in.m.store.Keys(area, stem) {
			// An entry that is held stays, as the new one does.
			_, _ = in.m.store.Remove(area, key)
		}
	}
	return entry, err
}

// Within gives the install for a nested fill, whose context carries progress to
// that fill's callers but has lost the install's deadline.
func (in *Install) Within(fill context.Context) *Install {
	nested := *in
	nested.Ctx = progress.With(in.Ctx, progress.From(fill))
	return &nested
}

// PinnedVersion gives the version to ask for: a session's own, where it has the package.
func (in *Install) PinnedVersion(s Spec) (string, error) {
	if in.Pinned == nil || in.Pinned.Packages[s.ID()] == "" {
		return s.Version, nil
	}
	have := in.Pinned.Packages[s.ID()]
	if !slices.ContainsFunc(in.Pinned.Specs, s.Same) && s.Version != have && !s.Kind.satisfies(have, s.Version) {
		return "", Failure("cannot install %s: this session already has %s@%s; start a new session", s, s.Name, have)
	}
	return have, nil
}

// Explain prefers what the gateway saw to what an installer made of it.
func (in *Install) Explain(err error) error {
	if err == nil {
		return nil
	}
	if in.Ctx.Err() != nil {
		if err = context.Cause(in.Ctx); !errors.Is(err, context.Canceled) {
			return in.Failed(err)
		}
	}
	if errors.As(err, new(*gateway.Fault)) || errors.As(err, new(gateway.Refusal)) {
		return in.Failed(err)
	}
	return err
}

// Failed makes an install error of trouble with an index or its settings.
func (in *Install) Failed(err error) error {
	if err == nil || errors.As(err, new(*Error)) {
		return err
	}
	e := Failure("cannot install %s: %v", Brief(in.Specs), err)
	e.Retry = !gateway.IsFinal(err)
	return e
}

// lockFirst locks the first of tries that can be had. It begins with the last, which is part of every other.
func (in *Install) lockFirst(tries [][]Spec) ([]Spec, string, error) {
	least := tries[len(tries)-1]
	lock, err := in.ecosystem.Lock(in, least)
	if err != nil {
		return least, "", err
	}
	for _, specs := range tries[:len(tries)-1] {
		if larger, err := in.ecosystem.Lock(in, specs); err == nil || !IsFinal(err) {
			return specs, larger, err
		}
	}
	return least, lock, nil
}

package deps

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/registry"
)

// A job is one order's work with the network, under one time budget.
type job struct {
	*Manager
	order
	ctx     context.Context
	gateway *registry.Gateway
}

// work is the one way to the network.
func (m *Manager) work(ctx context.Context, o order, do func(*job) error) error {
	if m.options.NoInstall {
		return notCached(o)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, m.options.Timeout, hostFailure(
		"installing %s timed out after %v; the package index may be slow: try again, or raise --install-timeout", brief(o.specs), m.options.Timeout))
	defer cancel()
	var options registry.Options
	switch o.kind {
	case kindDeno:
		options.ImportHosts = m.options.ImportHosts
	case kindPyPI:
		var err error
		if options.Pins, err = o.pins(); err != nil {
			return err
		}
	}
	gateway, ctx := registry.Open(ctx, o.settings, options)
	defer gateway.Close()
	j := &job{m, o, ctx, gateway}
	return j.explain(do(j))
}

// errAbandoned is an order whose caller left before its turn came.
var errAbandoned = errors.New("the install was abandoned")

// fillInTurn is Store.Fill for a whole order, which waits for its turn only while its caller does.
func (m *Manager) fillInTurn(ctx context.Context, area cache.Area, language, key string, fill cache.FillFunc) (*cache.Entry, bool, error) {
	for {
		entry, made, err := m.store.Fill(ctx, area, language, key, func(work context.Context, dir string) error {
			select {
			case m.turns <- struct{}{}:
				defer func() { <-m.turns }()
				return fill(work, dir)
			case <-ctx.Done():
				return errAbandoned
			}
		})
		if !errors.Is(err, errAbandoned) {
			return entry, made, err
		}
	}
}

// share is Store.Fill for what several orders may need. Such a fill ends with the
// job that began it, which is no reason for another that waited for it to fail.
func (m *Manager) share(ctx context.Context, area cache.Area, language, key string, fill cache.FillFunc) (*cache.Entry, bool, error) {
	for tries := 1; ; tries++ {
		var own atomic.Bool
		entry, made, err := m.store.Fill(ctx, area, language, key, func(ctx context.Context, dir string) error {
			own.Store(true)
			return fill(ctx, dir)
		})
		if err == nil || own.Load() || ctx.Err() != nil || tries == 3 {
			return entry, made, err
		}
	}
}

// within gives the job for a nested fill, whose context carries progress to
// that fill's callers but has lost the job's deadline.
func (j *job) within(fill context.Context) *job {
	nested := *j
	nested.ctx = call.With(j.ctx, func(o *call.Options) { o.Progress = call.From(fill).Progress })
	return &nested
}

// explain prefers what the gateway saw to what an installer made of it.
func (j *job) explain(err error) error {
	if err == nil {
		return nil
	}
	if j.ctx.Err() != nil {
		if err = context.Cause(j.ctx); !errors.Is(err, context.Canceled) {
			return j.failed(err)
		}
	}
	if errors.As(err, new(*registry.Fault)) || errors.As(err, new(registry.Refusal)) {
		return j.failed(err)
	}
	return err
}

// failed makes an install error of trouble with an index or its settings.
func (j *job) failed(err error) error {
	if err == nil || errors.As(err, new(*Error)) {
		return err
	}
	e := failure("cannot install %s: %v", brief(j.specs), err)
	e.Retry = !registry.Final(err)
	return e
}

// resolve chooses the order's versions.
func (j *job) resolve() (r resolution, lock string, err error) {
	call.Report(j.ctx, "Resolving %s", brief(j.specs))
	if r, err = j.existing(); err != nil || len(r.Specs) == 0 {
		return r, "", err
	}
	lock, err = j.ecosystem.lock(j, r.Specs)
	// A guess must not stop a program that may run without it.
	needed := needed(r.Specs)
	if isFinal(err) && j.ctx.Err() == nil && j.gateway.Denial() == nil && len(needed) < len(r.Specs) && len(needed) > 0 {
		r.Specs, r.Dropped = needed, []string{leftOut(err)}
		lock, err = j.ecosystem.lock(j, needed)
	}
	r.Environment = "env-" + cache.Key(layout, j.id, j.settings.Key, lock)[:32]
	return r, lock, err
}

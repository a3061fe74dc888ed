package engine

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/engine/forkserver"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox/pool"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// cold starts a sandbox from nothing.
type cold struct {
	blueprint
	// env adds to its driver's variables.
	env []string
}

func (c cold) acquire(ctx context.Context) (_ *lease, err error) {
	// What the interpreter has been asked before is read from disk while the sandbox starts.
	var plan venv.Plan
	var planErr error
	var asking sync.WaitGroup
	asking.Go(func() {
		if plan, planErr = c.planVenv(ctx); planErr == nil {
			c.precompiled(ctx)
		}
	})
	l, spec := c.newLease()
	l.box, err = c.runtime.Start(ctx, spec)
	if asking.Wait(); err != nil {
		return nil, err
	}
	if err = planErr; err == nil {
		l.venv, err = plan.Create(l.box)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return c.complete(ctx, l, c.env)
}

// forked starts a sandbox within a fork server.
type forked struct {
	blueprint
	// modules are what the server has imported from packages.
	modules  []string
	packages venv.Packages
}

func (f forked) acquire(ctx context.Context) (*lease, error) {
	l, err := f.fork(ctx)
	if err != nil {
		return nil, err
	}
	return f.complete(ctx, l, nil)
}

func (f forked) fork(ctx context.Context) (_ *lease, err error) {
	l, spec := f.newLease()
	plan := forkserver.Plan{
		Key: f.key, Runtime: f.runtime, Forker: f.forker(), Env: f.policy.Env, Modules: f.modules, Packages: f.packages,
		Start: f.start,
	}
	if plan.Venv, err = f.planVenv(ctx); err != nil {
		return nil, err
	}
	started, err := f.forkServers.Start(ctx, plan, spec)
	l.box, l.venv, l.driver = started.Box, started.Venv, started.Driver
	return l, err
}

// forker is nil unless a fork server can hold the runtime's interpreter.
func (b blueprint) forker() lang.Forker {
	forker, ok := b.driver().(lang.Forker)
	if !ok || !b.runtime.Backend.Traits().ForkServers || !forker.CanFork(b.policy.Env) {
		return nil
	}
	return forker
}

// forkedOrCold is forked where that works, and otherwise cold, which behaves the same.
type forkedOrCold struct{ blueprint }

func (f forkedOrCold) acquire(ctx context.Context) (*lease, error) {
	if f.runtime.Backend.Traits().ForkServers {
		if l, err := (forked{blueprint: f.blueprint}).fork(ctx); err == nil {
			return f.complete(ctx, l, nil)
		}
	}
	return cold{blueprint: f.blueprint}.acquire(ctx)
}

// pooled hands out sandboxes that maker has made ahead of their request.
type pooled struct {
	blueprint
	maker source
}

// pooled keys the bucket on the sandbox's whole spec and its driver's command, so that two policies never share a sandbox.
func (b blueprint) pooled() *pooled {
	b.key = strings.Join([]string{
		b.policy.key, strconv.FormatBool(b.workInData),
		b.runtime.Backend.Name(), b.runtime.Fingerprint, b.cache.Generation(), b.commandKey(),
	}, " ")
	return &pooled{b, forkedOrCold{b}}
}

func (p pooled) recipe() pool.Recipe[*lease] {
	return pool.Recipe[*lease]{Key: p.key, Make: p.maker.acquire}
}

func (p pooled) acquire(ctx context.Context) (*lease, error) {
	l, warm, err := p.pool.Take(ctx, p.recipe())
	if err != nil {
		return nil, err
	}
	if !l.snapshot.Same(p.policy.snapshot()) {
		// The host has replaced a mounted file since the pool's sandboxes were made.
		p.pool.Flush(p.key)
		l.release()
		return p.maker.acquire(ctx)
	}
	l.warm = warm
	return l, nil
}

// preloaded returns the sandboxes of a running fork server that has the program's heavy
// imports loaded. Where there is none it returns nil, and may start one for later calls.
func (b blueprint) preloaded(program *toolchain.Program, imports []string, installed *packages.Environment) *pooled {
	forker := b.forker()
	if forker == nil {
		return nil
	}
	modules := forker.Preload(program, imports, installed)
	if modules == nil {
		return nil
	}
	b.key = strings.Join(append([]string{b.pooled().key, installed.Key}, modules...), " ")
	from := &pooled{b, forked{b, modules, venv.PackagesOf(installed)}}
	if !b.forkServers.Running(b.key) {
		b.pool.Warm(from.recipe())
		return nil
	}
	return from
}

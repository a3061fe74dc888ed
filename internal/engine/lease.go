package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/engine/forkserver"
	"github.com/sandpit/sandpit/internal/engine/service"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/pool"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A source hands out sandboxes. There are four: a cold start, a fork server
// and the pool (sources.go), and a session (sessionlease.go).
type source interface {
	// acquire returns a sandbox for one attempt. A session returns its own even with an error, since it outlives the call.
	acquire(ctx context.Context) (*lease, error)
}

// A lease is a sandbox that waits for a program.
type lease struct {
	box *sandbox.Box
	// driver is nil where the program is started as a command.
	driver   *lang.Process
	venv     *venv.Venv
	contacts *contacts
	// services is nil where the policy has none.
	services *service.Gateway
	// gateway is nil until a program in the sandbox gets one.
	gateway *packages.RunGateway
	// snapshot is from just before box started.
	snapshot sandbox.Snapshot

	// warm says that it has waited in the pool, under poolKey.
	warm    bool
	poolKey string
	// release gives it back to its source, once the run's files are safe.
	release func()
}

// Alive and Close make it a pool.Item.
func (l *lease) Alive() bool  { return l.box.Err() == nil && (l.driver == nil || l.driver.Alive()) }
func (l *lease) Close() error { return l.box.Close() }

// acquire passes over a brief sandbox for a program that may handle signals, since one could interrupt its sockets there.
func (r *Run) acquire(ctx context.Context, plan retryPlan) (*lease, error) {
	if r.session == nil {
		r.engine.sandboxes.places.note(r.job.Policy.key)
	}
	l, err := r.source(plan).acquire(ctx)
	if err != nil || l.poolKey == "" || !slices.ContainsFunc(r.job.Program.Files, mentionsSignals) {
		return l, err
	}
	// More of its kind may follow, as test cases do.
	if r.engine.sandboxes.forkServers.EndStream(l.poolKey); !l.box.Brief {
		return l, nil
	}
	l.release()
	return cold{blueprint: r.blueprint()}.acquire(ctx)
}

func mentionsSignals(file sandbox.File) bool {
	return slices.ContainsFunc([]string{"signal", "sigaction", "SIG", "trap"}, func(word string) bool {
		return bytes.Contains(file.Data, []byte(word))
	})
}

// source says where an attempt's sandbox comes from.
func (r *Run) source(plan retryPlan) source {
	if r.session != nil {
		return cell{r}
	}
	from, b, installed := plan.preloaded, r.blueprint(), r.prepared.packages()
	if from != nil {
		b = from.blueprint
	}
	fresh, needsPackages := cold{blueprint: b}, r.prepared.abilities().PackagesAtStart && installed != nil
	if needsPackages {
		fresh.env = installed.Env
	}
	switch {
	case b.hasFlaggedDriver():
		return flagged{fresh, r}
	case needsPackages, r.job.Options.OneShot, !b.startsAhead():
		return fresh
	case from == nil:
		from = b.pooled()
	}
	if plan.skipPool {
		return from.maker
	}
	return from
}

// sandboxes is what the sources share.
type sandboxes struct {
	cache       *cache.Store
	finder      *toolchain.Finder
	drivers     map[string]lang.Driver
	pool        *pool.Pool[*lease]
	forkServers *forkserver.Set
	unusual     unusualBuckets
	places      *warmPlaces
}

// A blueprint is all that it takes to make a program's sandbox. It holds nothing of any one program.
type blueprint struct {
	*sandboxes
	policy  *Policy
	runtime *toolchain.Runtime
	// start is how its driver starts.
	start lang.Start
	// workInData is the one part of its spec that is not the policy's.
	workInData bool
	// key is its bucket's in the pool. It is empty for a sandbox that no bucket would hold.
	key string
}

func (s *sandboxes) blueprint(policy *Policy, rt *toolchain.Runtime) blueprint {
	return blueprint{sandboxes: s, policy: policy, runtime: rt, start: usualStart(policy, rt.Language)}
}

func (r *Run) blueprint() blueprint {
	b := r.engine.sandboxes.blueprint(r.job.Policy, r.prepared.runtime)
	b.start, b.workInData = r.start(), r.job.Options.WorkInData
	return b
}

// newLease returns a lease that has no sandbox yet, and the spec to start one with.
func (b blueprint) newLease() (*lease, sandbox.Spec) {
	l := &lease{snapshot: b.policy.snapshot(), poolKey: b.key}
	// Even a sandbox that was never in the pool is destroyed by it, off the request's path.
	l.release = func() { b.pool.Discard(b.key, l) }
	spec := b.policy.sandboxSpec(l)
	spec.WorkInData = b.workInData
	return l, spec
}

func (b blueprint) driver() lang.Driver { return b.drivers[b.runtime.Language.Driver] }

func (b blueprint) planVenv(ctx context.Context) (venv.Plan, error) {
	return venv.NewPlan(ctx, b.finder, b.runtime, b.policy.Hidden, b.policy.HostPackages)
}

// addVenv gives l a virtual environment, unless it has one that serves.
func (b blueprint) addVenv(ctx context.Context, l *lease) error {
	if l.venv != nil && l.venv.Serves(b.runtime) {
		return nil
	}
	plan, err := b.planVenv(ctx)
	if err == nil {
		l.venv, err = plan.Create(l.box)
	}
	return err
}

// launch says how to start the runtime's driver in l's sandbox, with env added to its variables.
func (b blueprint) launch(l *lease, env []string) lang.Launch {
	// An interpreter that is told of more stack than it has crashes at the true end.
	b.start.Limits.Stack = min(b.start.Limits.Stack, l.box.MaxStack)
	launch := b.driver().Launch(b.runtime.Toolchain, l.box.Dirs, b.start)
	launch.Command = b.start.Apply(launch.Command)
	launch.Command.Env = slices.Concat(launch.Command.Env, b.policy.Env, env)
	launch.Command = l.venv.Activate(b.runtime.Toolchain, launch.Command)
	return launch
}

func (b blueprint) startDriver(ctx context.Context, l *lease, env []string) (*lang.Process, error) {
	launch := b.launch(l, env)
	launch.Files = slices.Concat(launch.Files, b.precompiled(ctx))
	return lang.Open(ctx, l.box, b.runtime.Language.Driver, b.driver(), launch)
}

// precompiled returns the files that let the runtime's driver start sooner, if there are any.
func (b blueprint) precompiled(ctx context.Context) []sandbox.File {
	precompiler, ok := b.driver().(lang.Precompiler)
	if !ok {
		return nil
	}
	recipe := func() toolchain.Recipe { return precompiler.Precompile(b.runtime.Toolchain) }
	return b.finder.Made(ctx, b.runtime, b.policy.Hidden, recipe)
}

// complete gives a single run's lease the virtual environment and the driver that it lacks. If it fails, it closes l.
func (b blueprint) complete(ctx context.Context, l *lease, env []string) (*lease, error) {
	err := b.addVenv(ctx, l)
	if err == nil && l.driver == nil && lang.AbilitiesOf(b.driver()).SingleRuns {
		l.driver, err = b.startDriver(ctx, l, env)
	}
	if err == nil {
		err = l.box.Flush()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

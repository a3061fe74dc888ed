package sandpit

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/pool"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/venv"
)

// ready is a sandbox that waits for a program.
type ready struct {
	box *sandbox.Box
	// driver is nil where the program is started as a command.
	driver *driver.Process
	venv   *venv.Venv
	denied *denials
	// snapshot is from just before box started.
	snapshot sandbox.Snapshot
}

func (r *Runner) newReady() *ready { return &ready{denied: new(denials), snapshot: r.snapshot()} }

// snapshot records the host's files behind the policy's mounts.
func (r *Runner) snapshot() sandbox.Snapshot {
	if len(r.policy.Mounts) == 0 {
		return sandbox.Snapshot{}
	}
	return sandbox.TakeSnapshot(r.spec(nil))
}

func (s *ready) Alive() bool {
	return s.box.Err() == nil && (s.driver == nil || s.driver.Alive())
}

func (s *ready) Close() error { return s.box.Close() }

// Prewarm has a sandbox made for each language, so that its first call is as
// quick as later ones. It returns at once, and passes over what cannot run here.
func (r *Runner) Prewarm(languages ...string) {
	ctx, leave, err := r.enter(context.Background())
	if err != nil {
		return
	}
	languages = slices.Clone(languages)
	go func() {
		defer leave()
		for _, name := range languages {
			if l, err := r.lookup(name); err != nil {
				continue
			} else if rt, err := r.runtime(ctx, l); err == nil {
				r.pool.Warm(r.recipe(rt))
			}
		}
	}()
}

// recipe makes the sandboxes of a runtime.
func (r *Runner) recipe(rt *language.Runtime) pool.Recipe[*ready] {
	key := rt.Backend.Name() + " " + rt.Fingerprint + " " + r.store.Generation()
	return pool.Recipe[*ready]{Key: key, Make: func(ctx context.Context) (*ready, error) { return r.forkOrStart(ctx, rt, key) }}
}

// makeReady makes a run's sandbox and starts its driver, ahead of its request or not.
func (r *Runner) makeReady(ctx context.Context, rt *language.Runtime, env ...string) (_ *ready, err error) {
	s := r.newReady()
	if s.box, err = rt.Start(ctx, r.spec(s.denied)); err != nil {
		return nil, err
	}
	return r.addDriver(ctx, s, rt, env...)
}

// addDriver gives s the virtual environment and the driver that it needs and lacks. If it fails, it closes s.
func (r *Runner) addDriver(ctx context.Context, s *ready, rt *language.Runtime, env ...string) (_ *ready, err error) {
	err = r.addVenv(ctx, s, rt)
	if err == nil && s.driver == nil && driver.Serves(rt.Language.Driver, false) {
		s.driver, err = r.startDriver(ctx, s, rt, false, env...)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (r *Runner) startDriver(ctx context.Context, s *ready, rt *language.Runtime, session bool, env ...string) (*driver.Process, error) {
	launch := driver.Plan(rt.Toolchain, s.box.Dirs, session)
	launch.Command.Env = slices.Concat(launch.Command.Env, r.env, env)
	launch.Command = s.venv.Activate(rt.Toolchain, launch.Command)
	return driver.Open(ctx, s.box, rt.Language.Driver, launch)
}

// spec is what the policy gives every program, whatever its toolchain.
func (r *Runner) spec(denied *denials) sandbox.Spec {
	p := &r.policy
	spec := sandbox.Spec{
		Mounts:      []sandbox.Mount{{Source: r.store.Dir(cache.Packages), Kind: sandbox.Own}},
		Hidden:      r.hidden,
		HostNetwork: p.Network == networkHost,
		Limits:      sandbox.Limits{Memory: p.Memory, Disk: p.Disk, Processes: p.Processes, CPUs: p.CPUs},
	}
	for _, mount := range p.Mounts {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: mount.Path, Writable: mount.Writable, Kind: sandbox.Operator})
	}
	if r.proxy != nil {
		spec.Proxy = func(conn io.ReadWriteCloser) { r.proxy.Serve(conn, denied.add) }
		spec.Forwards = r.proxy.Loopback()
	}
	return spec
}

// denials are the first few hosts that the proxy refused one sandbox.
type denials struct {
	mu    sync.Mutex
	hosts []string
}

func (d *denials) add(host string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.hosts) < 3 && !slices.Contains(d.hosts, host) {
		d.hosts = append(d.hosts, host)
	}
}

func (d *denials) take() (hosts []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	hosts, d.hosts = d.hosts, nil
	return hosts
}

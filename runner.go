// Package sandpit runs untrusted programs in a sandbox.
//
// A [Runner] holds one [Policy], which says what programs may see and use. Each
// [Request] gets a sandbox of its own, made ahead of time where possible and
// destroyed afterwards; a [Session] keeps one between calls. A program that
// imports this package needs no set-up in its main function.
package sandpit

import (
	"context"
	"runtime"
	"sync"

	"github.com/sandpit/sandpit/internal/build"
	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/egress"
	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/outdir"
	"github.com/sandpit/sandpit/internal/pool"
	"github.com/sandpit/sandpit/internal/queue"
	"github.com/sandpit/sandpit/internal/script"
	"github.com/sandpit/sandpit/internal/spool"
	"github.com/sandpit/sandpit/internal/template"
	"github.com/sandpit/sandpit/internal/tier"
)

const (
	// placesPerSlot sizes the queue. One caller gets at most half of its places.
	placesPerSlot = 32
)

// A Runner runs programs under one Policy. It is safe for concurrent use, and
// is meant to be long-lived: it keeps sandboxes warm for the languages in use.
type Runner struct {
	policy Policy
	// env and hidden are the policy's, worked out once.
	env, hidden []string
	// proxy is nil unless programs reach the network through it.
	proxy *egress.Proxy

	table    *language.Table
	finder   *language.Finder
	tiers    *tier.Set
	store    *cache.Store
	scripts  *script.Analyzer
	packages *deps.Manager
	builder  *build.Builder

	// Every call takes one of slots. Bulk work first takes one of cores.
	slots, cores *queue.Queue
	pool         *pool.Pool[*ready]
	templates    *template.Set
	spool        *spool.Store
	kept         *kept.Shelf
	sessions     sessions
	// suites holds a queue for each caller's test requests.
	suites sync.Map
	saver  outdir.Saver

	// life ends with Close, which then waits for calls. closing keeps a call from joining meanwhile.
	life    context.Context
	end     context.CancelFunc
	closing sync.RWMutex
	calls   sync.WaitGroup
	close   func() error
}

// New checks the policy and returns a Runner, which must be closed. It starts
// no sandbox and looks for no toolchain, so it succeeds on a host that has neither.
func New(policy Policy) (*Runner, error) {
	table, err := language.Load(policy.LanguageTable)
	if err != nil {
		return nil, err
	}
	if policy, err = policy.complete(table); err != nil {
		return nil, err
	}
	r := &Runner{policy: policy, env: policy.environment(), hidden: policy.hidden(), table: table}
	if policy.Network == networkPublic || len(policy.AllowHosts) > 0 {
		if r.proxy, err = egress.New(egress.Rules{Public: policy.Network == networkPublic, Allow: policy.AllowHosts}); err != nil {
			return nil, err
		}
	}
	if r.store, err = cache.Open(policy.CacheDir, policy.CacheSize); err != nil {
		return nil, err
	}
	r.finder = language.NewFinder(policy.CacheDir, policy.DataDir, policy.writable()...)
	spec := r.spec(new(denials))
	r.tiers = tier.New(policy.CacheDir, spec, r.backends())
	r.scripts = script.New()
	r.packages = deps.New(r.store, deps.Options{
		NoInstall: policy.NoInstall, Allow: policy.AllowPackages, ImportHosts: policy.ImportHosts,
		Timeout: policy.InstallTimeout, Writable: policy.writable(), Hidden: r.hidden, Runtime: r.runtimeByID,
	})
	r.builder = build.New(r.store, build.Options{Timeout: policy.BuildTimeout, Limits: spec.Limits, Hidden: r.hidden})
	r.slots = queue.New(policy.Concurrency, placesPerSlot*min(policy.Concurrency, 1<<16))
	r.cores = queue.New(runtime.GOMAXPROCS(0), 0)
	r.pool, r.templates = pool.New[*ready](), template.New()
	r.kept = kept.NewShelf()
	r.spool = spool.NewStore(policy.CacheDir, kept.StoreBudget, r.kept.Reclaim)
	r.life, r.end = context.WithCancel(context.Background())
	r.close = sync.OnceValue(r.shutDown)
	return r, nil
}

// Policy returns the Runner's policy, with the defaults filled in.
func (r *Runner) Policy() Policy { return r.policy.clone() }

// Close ends the calls in progress and all sessions, and waits until every
// sandbox is gone. Later calls are refused.
func (r *Runner) Close() error { return r.close() }

func (r *Runner) shutDown() error {
	r.closing.Lock()
	r.end()
	r.closing.Unlock()
	r.calls.Wait()
	for _, s := range r.sessions.removeAll() {
		s.close()
	}
	r.finder.Close()
	r.pool.Close()
	r.templates.Close()
	r.store.Close()
	r.builder.Close()
	r.packages.Close()
	r.scripts.Close()
	r.kept.Close()
	return r.tiers.Close()
}

func errClosed() error { return refuse(ErrUnavailable, "Sandpit is shutting down") }

// enter registers work that Close must end and wait for. The context that it
// returns ends with the Runner.
func (r *Runner) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	r.closing.RLock()
	defer r.closing.RUnlock()
	if r.life.Err() != nil {
		return ctx, nil, errClosed()
	}
	r.calls.Add(1)
	ctx, unbind := bind(ctx, r.life, errClosed)
	return ctx, func() { unbind(); r.calls.Done() }, nil
}

// bind returns a context that also ends with life, for the given cause.
func bind(ctx, life context.Context, cause func() error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(life, func() { cancel(cause()) })
	return ctx, func() { stop(); cancel(nil) }
}

// Package engine takes one call from a Job to its Outcome. Start reading at run.go, the main path.
//
// It names no language, tier or ecosystem: it asks a lang.Driver, a tier's
// sandbox.Traits and the packages.Manager.
package engine

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/engine/forkserver"
	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/outdir"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/languages"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/pool"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Config is what all of an Engine's jobs share, whatever their policy.
type Config struct {
	// Policy is the default one. It also decides what Doctor, Languages and Warm find.
	Policy Policy
	Table  *toolchain.Table
	// Concurrency is how many programs run at once.
	Concurrency int

	CacheDir  string
	CacheSize int64
	DataDir   string
	// Writable are the host folders that programs can fill, where no toolchain may be trusted.
	Writable []string

	GuestBinary, ContainerRuntime string

	BuildTimeout, InstallTimeout time.Duration
	// The rest are as in packages.Options.
	NoInstall     bool
	NoRunInstall  bool
	PackagesAsOf  time.Time
	AllowPackages []string
	ImportHosts   []string
}

// An Engine runs jobs. It is safe for concurrent use.
type Engine struct {
	config Config
	policy *Policy
	life   *lifetime
	cache  *cache.Store

	// These serve the steps of run.go, in order.
	sessions  *sessions
	admission *admission
	placer    *placer
	drivers   map[string]lang.Driver
	packages  *packages.Manager
	builder   *build.Builder
	sandboxes *sandboxes
	spool     *spool.Store
	results   *output.Store
	saver     outdir.Saver
	longRuns  *longRuns

	close func() error
}

// New starts no sandbox and looks for no toolchain, so it succeeds on a host that has neither.
func New(config Config) (_ *Engine, err error) {
	if err := packages.CheckLanguages(config.Table.Custom(), ecosystems.All()); err != nil {
		return nil, err
	}
	e := &Engine{config: config, life: newLifetime(), drivers: languages.Drivers(), results: output.NewStore()}
	if e.cache, err = cache.Open(config.CacheDir, config.CacheSize); err != nil {
		return nil, err
	}
	if e.policy, err = e.NewPolicy(config.Policy); err != nil {
		e.cache.Close()
		return nil, err
	}
	e.packages = packages.New(e.cache, packages.Options{
		Ecosystems: ecosystems.All(), Runtime: e.runtimeOf,
		NoInstall: config.NoInstall, Allow: config.AllowPackages, ImportHosts: config.ImportHosts,
		NoRunInstall: config.NoRunInstall, AsOf: config.PackagesAsOf,
		Timeout: config.InstallTimeout, Writable: config.Writable, Hidden: e.policy.Hidden,
	})
	e.builder = build.New(e.cache, build.Options{
		Compilers: languages.Compilers(), Timeout: config.BuildTimeout, Limits: e.policy.Limits, Hidden: e.policy.Hidden,
	})
	finder := toolchain.NewFinder(config.CacheDir, config.DataDir, config.Writable...)
	e.placer = &placer{finder: finder, packages: e.packages, tiers: tiers.NewSet(sandbox.Options{
		GuestBinary: config.GuestBinary, CacheDir: config.CacheDir, Store: e.cache, ContainerRuntime: config.ContainerRuntime,
	})}
	e.sandboxes = &sandboxes{
		cache: e.cache, finder: finder, drivers: e.drivers, pool: pool.New[*lease](), forkServers: forkserver.New(),
	}
	e.sessions = &sessions{life: e.life, open: map[sessionName]*session{}}
	e.longRuns = newLongRuns(e.results)
	e.admission = newAdmission(config.Concurrency)
	e.spool = spool.NewStore(config.CacheDir, output.StoreBudget, e.results.Reclaim)
	e.close = sync.OnceValue(e.shutDown)
	return e, nil
}

// DefaultPolicy is Config.Policy, ready for a Job.
func (e *Engine) DefaultPolicy() *Policy { return e.policy }

// Close ends the calls in progress and all sessions, and waits until every sandbox is gone. Later calls are refused.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.life.endAndWait()
	e.sessions.closeAll()
	e.placer.finder.Close()
	e.sandboxes.pool.Close()
	e.sandboxes.forkServers.Close()
	e.cache.Close()
	e.builder.Close()
	e.packages.Close()
	for _, driver := range e.drivers {
		if closer, ok := driver.(io.Closer); ok {
			closer.Close()
		}
	}
	e.results.Close()
	return e.placer.tiers.Close()
}

// runtimeOf places the language with that id under the default policy.
func (e *Engine) runtimeOf(ctx context.Context, id string) (*toolchain.Runtime, error) {
	l, err := e.config.Table.Lookup(id)
	if err != nil {
		return nil, err
	}
	return e.placer.place(ctx, e.policy, l)
}

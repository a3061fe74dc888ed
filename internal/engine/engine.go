// Package engine takes one call from a Job to its Outcome. Start reading at run.go, the main path.
//
// It names no language, tier or ecosystem: it asks a lang.Driver, a tier's
// sandbox.Traits and the packages.Manager.
package engine

import (
	"errors"
	"io"
	"sync"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/engine/audit"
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
	// Policy is the default one.
	Policy Policy
	Table  *toolchain.Table
	// Concurrency is how many programs run at once.
	Concurrency int

	CacheDir  string
	CacheSize int64
	DataDir   string
	// OtherMounts and OtherOutDirs are those of policies that may be in force, here or in another process.
	OtherMounts  []sandbox.Mount
	OtherOutDirs []string

	GuestBinary, ContainerRuntime string
	// AuditLog is an absolute path, or empty.
	AuditLog string
}

// An Engine runs jobs. It is safe for concurrent use.
type Engine struct {
	config   Config
	policy   *Policy
	policies policies
	life     *lifetime
	cache    *cache.Store
	// audit is nil where there is no log.
	audit *audit.Log

	// These serve the steps of run.go, in order. Each policy has its own view of packages and builder.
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
	if e.audit, err = openAudit(config.AuditLog); err != nil {
		return nil, err
	}
	if e.cache, err = cache.Open(config.CacheDir, config.CacheSize); err != nil {
		return nil, err
	}
	e.packages = packages.New(e.cache, packages.Options{Ecosystems: ecosystems.All()})
	builds := config.Policy.buildOptions(cache.Packages)
	builds.Compilers = languages.Compilers()
	e.builder = build.New(e.cache, builds)
	finder := toolchain.NewFinder(config.CacheDir, config.DataDir)
	e.placer = &placer{finder: finder, tiers: tiers.NewSet(sandbox.Options{
		GuestBinary: config.GuestBinary, CacheDir: config.CacheDir, Store: e.cache, ContainerRuntime: config.ContainerRuntime,
	})}
	e.sandboxes = &sandboxes{
		cache: e.cache, finder: finder, drivers: e.drivers, pool: pool.New[*lease](), forkServers: forkserver.New(),
	}
	e.sessions = &sessions{life: e.life, policies: &e.policies, ended: e.recordSessionEnd, open: map[sessionName]*session{}}
	e.longRuns = newLongRuns(e.results)
	e.admission = newAdmission(config.Concurrency)
	e.spool = spool.NewStore(config.CacheDir, output.StoreBudget, e.results.Reclaim)
	e.close = sync.OnceValue(e.shutDown)

	e.policies.store = config.Policy.Packages
	e.distrust(config.Policy.Mounts, config.Policy.OutDir)
	e.distrust(config.OtherMounts, config.OtherOutDirs...)
	if e.policy, err = e.NewPolicy(config.Policy); err != nil {
		e.Close()
		return nil, err
	}
	e.sandboxes.places = newWarmPlaces(max(leastWarmPlaces, config.Concurrency), e.policy.key, e.sandboxes.pool.Drop)
	return e, nil
}

// DefaultPolicy is Config.Policy, ready for a Job.
func (e *Engine) DefaultPolicy() *Policy { return e.policy }

// Table has the languages.
func (e *Engine) Table() *toolchain.Table { return e.config.Table }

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
	if e.audit == nil {
		return e.placer.tiers.Close()
	}
	return errors.Join(e.audit.Close(), e.placer.tiers.Close())
}

// Package packages finds out which packages a program needs and installs them.
//
// A call goes through these files:
//
//	need.go         what it declares, lists in its files and imports becomes Specs (spec.go)
//	source.go       each belongs to the language's own ecosystem, or by its prefix to a foreign one (foreign.go)
//	plan.go         those that are allowed (allow.go) and the settings (settings.go) make a Query
//	resolve.go      the cache answers the Query, or else there is an Install:
//	install.go        the indexes are asked (exists.go), versions are locked and the lock is installed,
//	step.go           by the real installers, in sandboxes whose only network is package gateway
//	environment.go  the installed folders, which never change, are exposed to the program
//
// Whatever differs between package managers is behind the Ecosystem interface (ecosystem.go).
package packages

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Options are the operator's rules for installs.
type Options struct {
	// Ecosystems are the ways to install packages: ecosystems.All().
	Ecosystems []Ecosystem
	// Area holds the installed packages. The default is cache.Packages.
	Area cache.Area
	// NoInstall serves only what is cached.
	NoInstall bool
	// NoRunInstall keeps running programs from the gateway.
	NoRunInstall bool
	// AsOf, when set, admits only the versions that were published by then.
	AsOf time.Time
	// Allow, when not nil, lists the only packages that a request may name or
	// import. An entry may end in "*", and may start with a Kind's name and a colon.
	Allow []string
	// ImportHosts are where imports by URL may come from, besides the hosts that their ecosystem trusts.
	ImportHosts []string
	// Writable gives the host folders that programs can fill, where no tool may be trusted.
	Writable func() []string
	// Hidden are the host paths that no sandbox may see.
	Hidden []string
	// Timeout bounds one install. Zero means five minutes.
	Timeout time.Duration
	// Runtime finds the toolchains of foreign ecosystems.
	Runtime func(ctx context.Context, id string) (*toolchain.Runtime, error)
}

// A Manager installs packages into a store. It is safe for concurrent use.
// Installs outlive their callers, and end when the store is closed.
type Manager struct {
	*shared
	options Options
	// failedGuesses has when each foreign ecosystem was last out of order for a guess.
	failedGuesses sync.Map

	settings SettingsReader
	// toolSettings are without Options.AsOf, which is not about Sandpit's own tools.
	toolSettings SettingsReader
}

// shared is what Managers with different rules have in common.
type shared struct {
	store *cache.Store
	// sources is by the value of "packages" in the table of languages.
	sources map[string]source
	// sandboxSlots bound the installers' sandboxes, which no queue of runs counts.
	sandboxSlots chan struct{}
	// installSlots bound the installs in progress, which callers who leave could otherwise pile up.
	installSlots chan struct{}
	// tools holds the cache's entries for fetched toolchains, by folder.
	tools sync.Map

	resolutions filecache.Cache[resolution]
	contents    filecache.Cache[Contents]
}

// New returns a Manager. It does no work until a program needs a package.
func New(store *cache.Store, options Options) *Manager {
	return newManager(options, &shared{
		store:        store,
		sources:      sourcesOf(options.Ecosystems),
		sandboxSlots: make(chan struct{}, MaxSandboxes),
		installSlots: make(chan struct{}, MaxSandboxes),
	})
}

// With returns a Manager with other rules for the same ecosystems. It shares m's bounds on work, and closes with m.
func (m *Manager) With(options Options) *Manager { return newManager(options, m.shared) }

func newManager(options Options, common *shared) *Manager {
	options.Timeout, options.Area = cmp.Or(options.Timeout, 5*time.Minute), cmp.Or(options.Area, cache.Packages)
	if options.Writable == nil {
		options.Writable = func() []string { return nil }
	}
	m := &Manager{shared: common, options: options}
	m.settings.Writable, m.settings.AsOf = m.writable, options.AsOf
	m.toolSettings.Writable = m.writable
	return m
}

// Check refuses dependencies that are malformed, before any work is done for a request.
func (m *Manager) Check(l *toolchain.Language, dependencies []string) error {
	_, err := m.parse(l, dependencies)
	return err
}

// Declares says whether a call needs Resolve even if its program imports nothing new.
func (m *Manager) Declares(need Need) bool {
	need = m.recall(need)
	if specs, err := m.wanted(need); err != nil || len(specs) > 0 || len(m.foreignOf(need, nil)) > 0 {
		return true
	}
	// A session must hear of new settings even in a call that installs nothing.
	own := need.project
	if need.Session != nil && !need.Session.project.empty() {
		own = m.readProject(need, Project{})
	}
	return !own.empty()
}

// Resolve gives the environment that a program needs, installing it if the
// cache lacks it. It is nil when the request says nothing about packages. Its error is
// ErrSpec, an *Error, ctx's, or Sandpit's own failure.
func (m *Manager) Resolve(ctx context.Context, need Need) (*Environment, error) {
	e, need, err := m.resolveOrUnlock(ctx, need)
	if err == nil && need.Session != nil {
		need.Session.take(need, e)
	}
	return e, err
}

func (m *Manager) resolve(ctx context.Context, need Need) (*Environment, error) {
	specs, err := m.wanted(need)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Need: need, Environment: &Environment{}, ctx: ctx, m: m}
	err = plan.addAll(specs)
	if err != nil || len(plan.Environment.parts)+len(plan.Environment.Warnings) == 0 {
		plan.Environment.Release()
		return nil, err
	}
	return plan.Environment, nil
}

// Close lets the cache evict the tools that the Manager handed out.
func (m *Manager) Close() {
	for _, entry := range m.tools.Range {
		entry.(*cache.Entry).Release()
	}
}

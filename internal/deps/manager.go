// Package deps finds out which packages a program needs and installs them.
//
// A call's wishes (need.go) are resolved to exact versions once (resolve.go), and
// each resolved set is installed once, into an immutable folder of the cache.
// The real installers do both, in a sandbox (workshop.go) whose only network is
// the registry package's gateway. Each ecosystem's commands are in a file of its own.
package deps

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
)

// Options are the operator's rules for installs.
type Options struct {
	// NoInstall serves only what is cached.
	NoInstall bool
	// Allow, when not nil, lists the only packages that a request may name or
	// import. An entry may end in "*", and may start with a kind such as "npm:".
	Allow []string
	// ImportHosts are where Deno's URL imports may come from, besides the hosts that Deno trusts.
	ImportHosts []string
	// Writable are the host folders that programs can fill, where no tool may be trusted.
	Writable []string
	// Hidden are the host paths that no sandbox may see.
	Hidden []string
	// Timeout bounds one install. Zero means five minutes.
	Timeout time.Duration
	// Runtime finds the Python and the Node whose packages a Bash program uses.
	Runtime func(ctx context.Context, id string) (*language.Runtime, error)
}

// A Manager installs packages into a store. It is safe for concurrent use.
// Installs outlive their callers, and end when the store is closed.
type Manager struct {
	store   *cache.Store
	options Options
	// slots bound the installers' sandboxes, which no queue of runs counts.
	slots chan struct{}
	// turns bound the orders in progress, which callers who leave could otherwise pile up.
	turns  chan struct{}
	kept   sync.Map
	reader registry.Reader

	resolutions parsedFiles[resolution]
	contents    parsedFiles[contents]
}

// New returns a Manager. It does no work until a program needs a package.
func New(store *cache.Store, options Options) *Manager {
	options.Timeout = cmp.Or(options.Timeout, 5*time.Minute)
	options.ImportHosts = slices.Concat(registry.TrustedHosts(), options.ImportHosts)
	m := &Manager{store: store, options: options, slots: make(chan struct{}, maxSandboxes), turns: make(chan struct{}, maxSandboxes)}
	m.reader.Writable = m.writable
	return m
}

// An ecosystem is one way to install packages.
type ecosystem interface {
	// lock chooses versions. What it returns is all that install is given, and so names the environment.
	lock(j *job, specs []spec) (string, error)
	// install fills dir.
	install(j *job, lock, dir string) (contents, error)
	// expose tells programs how to find an installed part.
	expose(e *Environment, rt *language.Runtime, p *part) error
}

// A target is a toolchain that packages are installed for.
type target struct {
	*language.Runtime
	ecosystem ecosystem
	kind, id  string
}

func newTarget(rt *language.Runtime) target {
	t := target{Runtime: rt, kind: rt.Language.Packages}
	t.ecosystem = map[string]ecosystem{kindPyPI: pypi{}, kindNPM: npm{}, kindDeno: deno{}, kindGo: golang{}, kindCargo: cargo{}}[t.kind]
	// Not the fingerprint where it can be helped, so that JavaScript and TypeScript share packages.
	identity := rt.Version
	if rt.Image != "" || identity == "" {
		identity = rt.Fingerprint
	}
	t.id = cache.Key(t.kind, rt.Tool(), identity)[:16]
	return t
}

func (t target) label(name, version string) string {
	switch {
	case version == "":
		return name
	case t.kind == kindPyPI:
		return name + "==" + version
	}
	return name + "@" + version
}

// Resolve gives the environment that a program needs, installing it if the
// cache lacks it. It is nil when the request says nothing about packages. Its error is
// ErrSpec, an *Error, ctx's, or Sandpit's own failure.
func (m *Manager) Resolve(ctx context.Context, need Need) (*Environment, error) {
	kind := need.Runtime.Language.Packages
	if kind == "" {
		return nil, Check(need.Runtime.Language, need.Declared)
	}
	specs, err := need.specs()
	if err != nil {
		return nil, err
	}
	e := &Environment{project: need.Project()}
	switch kind {
	case kindPyPI:
		err = m.resolvePython(ctx, e, need, specs)
	case kindGo:
		err = m.resolveGo(ctx, e, need, specs)
	case kindMixed:
		err = m.resolveMixed(ctx, e, need, specs)
	default:
		err = m.resolveFor(ctx, e, need.Runtime, specs, need.Pin)
	}
	if err != nil || len(e.parts) == 0 {
		e.Release()
		return nil, err
	}
	return e, nil
}

func (m *Manager) resolveFor(ctx context.Context, e *Environment, rt *language.Runtime, specs []spec, pin *Environment) (err error) {
	if len(specs) == 0 && pin == nil {
		return nil
	}
	o := order{target: newTarget(rt)}
	o.pinned = pin.part(o.target)
	if o.specs, err = m.permitted(specs); err != nil || len(o.specs) == 0 && o.pinned == nil {
		return err
	}
	if o.settings, err = m.settingsFor(o.target, e.project); err != nil {
		return err
	}
	for _, s := range o.specs {
		if reason := o.settings.Barred(s.Name); reason != "" && s.Marker == "" && s.Origin != guessed {
			return badSpec("%s cannot come from an index: %s", s.Name, reason)
		}
	}
	p, err := m.obtain(ctx, o)
	if err != nil {
		return err
	}
	return e.add(o, p)
}

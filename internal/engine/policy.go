package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/engine/queue"
	"github.com/sandpit/sandpit/internal/engine/service"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/egress"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Policy is what a job may see and use. A Job takes one from NewPolicy, which must not change afterwards.
type Policy struct {
	// Isolation is a tier's name or another value of the setting. LanguageIsolation and Images are by language id.
	Isolation         string
	LanguageIsolation map[string]string
	Images            map[string]string
	// Languages are the ids on offer. Empty means all.
	Languages []string

	// HostNetwork shares the host's network. Otherwise programs reach only what Egress allows, through a proxy.
	HostNetwork bool
	Egress      egress.Rules
	// Services are open to programs in every case.
	Services map[string]service.Config
	// Mounts are the operator's, and Hidden the host paths that none may reveal.
	Mounts []sandbox.Mount
	Hidden []string
	// Env holds NAME=VALUE.
	Env []string
	// HostPackages also shows the packages installed beside the host's interpreters.
	HostPackages bool
	Packages     PackageRules
	// NoInstall and NoRunInstall are as in packages.Options.
	NoInstall, NoRunInstall      bool
	BuildTimeout, InstallTimeout time.Duration

	// Limits and MaxTimeout are the most that a job may ask for.
	Limits     sandbox.Limits
	MaxTimeout time.Duration
	// Share is the most slots that the policy's jobs hold at once. Zero means all.
	Share int
	// MaxSessions is for each caller.
	MaxSessions int
	SessionIdle time.Duration
	// OutDir, when set, receives the files that programs make.
	OutDir string

	// covered are further paths that no mount may reveal: the callers' OutDirs.
	covered []string

	engine   *Engine
	packages *packages.Manager
	builder  *build.Builder
	// area holds the packages that its programs see.
	area cache.Area
	// share is nil where Share does not bind.
	share *queue.Queue
	// proxy is nil unless Egress allows something.
	proxy    *egress.Proxy
	services service.Set
	// spec is what every program's sandbox gets, whatever its toolchain.
	spec sandbox.Spec
	// key is the same for policies whose sandboxes are interchangeable.
	key string
	// sessionKey also covers what a session keeps from its first call, such as its tier and its gateway.
	sessionKey string
}

// NewPolicy readies p for jobs.
func (e *Engine) NewPolicy(p Policy) (*Policy, error) {
	e.policies.mu.Lock()
	defer e.policies.mu.Unlock()
	e.distrust(p.Mounts, p.OutDir)
	return e.newPolicy(p, e.policies.store)
}

// newPolicy takes the rules of cache.Packages.
func (e *Engine) newPolicy(p Policy, store PackageRules) (_ *Policy, err error) {
	p.engine, p.area, p.share = e, p.Packages.area(store), e.admission.newShare(p.Share)
	if p.proxy = nil; p.Egress.Public || len(p.Egress.Allow) > 0 {
		if p.proxy, err = egress.New(p.Egress); err != nil {
			return nil, err
		}
	}
	if e.audit != nil {
		for _, mount := range p.Mounts {
			e.audit.Beware(mount.Source, mount.Writable)
		}
	}
	if err := p.readyServices(); err != nil {
		return nil, err
	}
	p.spec = p.sandboxSpec(new(lease))
	// A sandbox has only the names of services. Each call brings its own policy's addresses and secrets.
	services := fmt.Sprint(p.services.Variables())
	p.key = cache.Key(p.spec.Key(), services, fmt.Sprintf("%q %t %q %t", p.Env, p.Egress.Public, p.Egress.Allow, p.HostPackages))
	p.sessionKey = cache.Key(p.key, p.Packages.key(), fmt.Sprintf("%q %q %q %q %q %t %t",
		p.Isolation, p.LanguageIsolation, p.Images, p.Languages, p.Services, p.NoInstall, p.NoRunInstall))
	p.builder = e.builder.With(p.buildOptions(p.area))
	p.packages = e.packages.With(packages.Options{
		Ecosystems: ecosystems.All(), Runtime: p.runtimeOf, Area: p.area,
		Allow: p.Packages.Allow, ImportHosts: p.Packages.ImportHosts, AsOf: p.Packages.AsOf,
		NoInstall: p.NoInstall, NoRunInstall: p.NoRunInstall,
		Timeout: p.InstallTimeout, Writable: e.placer.finder.Writable, Hidden: p.Hidden,
	})
	return &p, nil
}

// offline returns p without its network and services. A server keeps no sandboxes warm for that, unless it is p itself.
func (p *Policy) offline() *Policy {
	if !p.HostNetwork && p.proxy == nil && len(p.services) == 0 {
		return p
	}
	narrow := *p
	narrow.HostNetwork, narrow.Egress, narrow.proxy, narrow.Services, narrow.services = false, egress.Rules{}, nil, nil, nil
	narrow.spec, narrow.key = narrow.sandboxSpec(new(lease)), cache.Key(p.key, "offline")
	return &narrow
}

func (p *Policy) buildOptions(packages cache.Area) build.Options {
	return build.Options{Timeout: p.BuildTimeout, Limits: p.Limits, Hidden: p.Hidden, Packages: packages}
}

// runtimeOf places the language with that id.
func (p *Policy) runtimeOf(ctx context.Context, id string) (*toolchain.Runtime, error) {
	l, err := p.engine.config.Table.Lookup(id)
	if err != nil {
		return nil, err
	}
	return p.engine.placer.place(ctx, p, l)
}

// sandboxSpec returns the spec of l's sandbox, and gives l what the host has of that sandbox's network.
func (p *Policy) sandboxSpec(l *lease) sandbox.Spec {
	contacts := new(contacts)
	l.contacts = contacts
	// Dir makes the folder again if the cache has been deleted.
	store := sandbox.Mount{Source: p.engine.cache.Dir(p.area), Kind: sandbox.Own}
	spec := sandbox.Spec{
		Mounts: append([]sandbox.Mount{store}, p.Mounts...), Hidden: slices.Concat(p.Hidden, p.covered),
		OthersWritable: p.engine.writableMounts, HostNetwork: p.HostNetwork, Limits: p.Limits, Outputs: true,
	}
	if p.proxy != nil {
		spec.Proxy = func(conn io.ReadWriteCloser) { p.proxy.Serve(conn, contacts) }
		spec.Forwards = p.proxy.Loopback()
	}
	if len(p.services) > 0 {
		l.services = service.NewGateway(p.services, contacts.askedService)
		spec.Services = l.services
	}
	return spec
}

// snapshot records the host's files behind the mounts.
func (p *Policy) snapshot() sandbox.Snapshot {
	if len(p.Mounts) == 0 {
		return sandbox.Snapshot{}
	}
	return sandbox.TakeSnapshot(sandbox.Spec{Mounts: p.Mounts, Hidden: p.spec.Hidden})
}

// startsAhead says whether sandboxes may wait for their programs. One with a copy would miss the host's later edits.
func (p *Policy) startsAhead() bool { return !p.spec.HasCopies() && p.keepsWarm() }

func (p *Policy) keepsWarm() bool { return p.engine.sandboxes.places.holds(p.key) }

func (p *Policy) offers(id string) bool {
	return len(p.Languages) == 0 || slices.Contains(p.Languages, id)
}

// candidates lists the tiers that l may run in, the best first.
func (p *Policy) candidates(l *toolchain.Language) []sandbox.Tier {
	return tiers.Candidates(cmp.Or(p.LanguageIsolation[l.ID], p.Isolation))
}

func (p *Policy) image(l *toolchain.Language) string { return cmp.Or(p.Images[l.ID], l.Image) }

// reachesOut says whether a program in that tier could change anything outside its sandbox.
func (p *Policy) reachesOut(tier sandbox.Traits) bool {
	return !tier.Confines || p.HostNetwork || p.proxy != nil || len(p.services) > 0 || len(writableFolders(p.Mounts)) > 0
}

// isOffline says that a program in that tier has no network but the package gateway and services.
func (p *Policy) isOffline(tier sandbox.Traits) bool {
	return tier.Confines && !p.HostNetwork && p.proxy == nil
}

// mountPaths lists the mounts that pass a test, as the run's sandbox names them.
func (r *Run) mountPaths(test func(sandbox.Mount) bool) (paths []string) {
	inside := r.lease.box.Copies.Inside(r.prepared.runtime.Backend.Path)
	for _, mount := range r.job.Policy.Mounts {
		if test(mount) {
			paths = append(paths, inside(mount.Source))
		}
	}
	return paths
}

// writableFolders lists the writable mounts as the host names them.
func writableFolders(mounts []sandbox.Mount) (dirs []string) {
	for _, mount := range mounts {
		if mount.Writable {
			dirs = append(dirs, mount.Source)
		}
	}
	return dirs
}

func anyMount(sandbox.Mount) bool     { return true }
func isReadOnly(m sandbox.Mount) bool { return !m.Writable && !m.Copy }

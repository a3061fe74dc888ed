package engine

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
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
	// Mounts are the operator's, and Hidden the host paths that none may reveal.
	Mounts []sandbox.Mount
	Hidden []string
	// Env holds NAME=VALUE.
	Env []string
	// HostPackages also shows the packages installed beside the host's interpreters.
	HostPackages bool

	// Limits and MaxTimeout are the most that a job may ask for.
	Limits     sandbox.Limits
	MaxTimeout time.Duration
	// MaxSessions is for each caller.
	MaxSessions int
	SessionIdle time.Duration
	// OutDir, when set, receives the files that programs make.
	OutDir string

	cache *cache.Store
	// proxy is nil unless Egress allows something.
	proxy *egress.Proxy
	// spec is what every program's sandbox gets, whatever its toolchain.
	spec sandbox.Spec
	// key is the same for policies whose sandboxes are interchangeable.
	key string
}

// NewPolicy readies p for jobs.
func (e *Engine) NewPolicy(p Policy) (_ *Policy, err error) {
	for _, dir := range append(p.writableFolders(), p.OutDir) {
		if dir != "" && !slices.Contains(e.config.Writable, dir) {
			// A program could plant a toolchain there.
			return nil, fmt.Errorf("the policy lets programs fill %s, which is not among the engine's writable folders", dir)
		}
	}
	p.cache = e.cache
	if p.proxy = nil; p.Egress.Public || len(p.Egress.Allow) > 0 {
		if p.proxy, err = egress.New(p.Egress); err != nil {
			return nil, err
		}
	}
	p.spec = p.sandboxSpec(new(deniedHosts))
	p.key = cache.Key(p.spec.Key(), fmt.Sprintf("%q %t %q %t", p.Env, p.Egress.Public, p.Egress.Allow, p.HostPackages))
	return &p, nil
}

// sandboxSpec returns the spec of one sandbox, whose proxy tells denied of the hosts that it refuses.
func (p *Policy) sandboxSpec(denied *deniedHosts) sandbox.Spec {
	// Dir makes the folder again if the cache has been deleted.
	store := sandbox.Mount{Source: p.cache.Dir(cache.Packages), Kind: sandbox.Own}
	spec := sandbox.Spec{
		Mounts: append([]sandbox.Mount{store}, p.Mounts...), Hidden: p.Hidden, HostNetwork: p.HostNetwork, Limits: p.Limits,
		Outputs: true,
	}
	if p.proxy != nil {
		spec.Proxy = func(conn io.ReadWriteCloser) { p.proxy.Serve(conn, denied.add) }
		spec.Forwards = p.proxy.Loopback()
	}
	return spec
}

// snapshot records the host's files behind the mounts.
func (p *Policy) snapshot() sandbox.Snapshot {
	if len(p.Mounts) == 0 {
		return sandbox.Snapshot{}
	}
	return sandbox.TakeSnapshot(sandbox.Spec{Mounts: p.Mounts, Hidden: p.Hidden})
}

// startsAhead says whether sandboxes may wait for their programs. One with a copy would miss the host's later edits.
func (p *Policy) startsAhead() bool { return !p.spec.HasCopies() }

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
	return !tier.Confines || p.HostNetwork || p.proxy != nil || len(p.writableFolders()) > 0
}

// isOffline says that a program in that tier has no network but the package gateway.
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
func (p *Policy) writableFolders() (dirs []string) {
	for _, mount := range p.Mounts {
		if mount.Writable {
			dirs = append(dirs, mount.Source)
		}
	}
	return dirs
}

func anyMount(sandbox.Mount) bool     { return true }
func isReadOnly(m sandbox.Mount) bool { return !m.Writable && !m.Copy }

// deniedHosts are the first few that the proxy refused one sandbox.
type deniedHosts struct {
	mu    sync.Mutex
	hosts []string
}

func (d *deniedHosts) add(host string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.hosts) < 3 && !slices.Contains(d.hosts, host) {
		d.hosts = append(d.hosts, host)
	}
}

func (d *deniedHosts) take() (hosts []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	hosts, d.hosts = d.hosts, nil
	return hosts
}

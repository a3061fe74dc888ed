package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// prepared is all that comes before a run. None of it counts as run time.
// After a failure, it holds what was done up to there.
type prepared struct {
	// own is the language's runtime. runtime, which its sandboxes have, adds the toolchains of other ecosystems' packages.
	own, runtime *toolchain.Runtime
	// driver is nil for a language without one, and product for one without a build.
	driver   lang.Driver
	analysis lang.Analysis
	product  *build.Product
	// warnings say what the request's files ask for that will not be done.
	warnings []string

	// The packages are resolved once, by prepare or for the first driver that asks.
	installOnce sync.Once
	environment atomic.Pointer[packages.Environment]
	installErr  error

	// used says that a program has begun with it.
	used atomic.Bool
}

// prepare chooses the tier, analyses the program, installs and builds, unless that has been done.
// What failed is tried again only once r.prepared has been cleared.
func (r *Run) prepare(ctx context.Context) (err error) {
	if r.prepared != nil {
		return nil
	}
	p := &prepared{}
	r.prepared = p
	if r.session != nil {
		r.job.Program = layout.Sparing(r.job.Program, r.session.hosted.inputs)
	}
	if p.runtime, err = r.place(ctx, r.job.Language); err != nil {
		return err
	}
	r.standInForDataFolder()
	if err := r.analyze(ctx); err != nil {
		return err
	}
	p.driver = r.engine.drivers[p.runtime.Language.Driver]
	p.own = p.runtime
	combined, err := r.job.Policy.packages.Runtime(ctx, r.need())
	if err != nil {
		return err
	}
	p.runtime = combined
	if r.session != nil {
		if err := r.session.accepts(r.job.Policy, p.runtime); err != nil {
			return err
		}
	}
	p.warnings = r.job.Policy.packages.Warnings(ctx, r.need())
	if !p.abilities().ReportsImports {
		install := func() error { return r.install(ctx, &lang.Call{Modules: p.analysis.Imports}) }
		if err := r.slot.yieldDuring(ctx, install, nil); err != nil {
			return err
		}
	}
	if r.job.Language.Compiled() {
		if err := r.build(ctx); err != nil {
			return err
		}
	}
	r.latest.Store(p)
	return nil
}

// place yields the run's slot while an image or a toolchain is fetched.
func (r *Run) place(ctx context.Context, l *toolchain.Language) (rt *toolchain.Runtime, err error) {
	err = r.slot.yieldDuring(ctx, func() (err error) {
		rt, err = r.engine.placer.placeOrFetch(ctx, r.job.Policy, l)
		return err
	}, nil)
	return rt, err
}

// analyze has the language's driver read the program, if it does that. The program may turn out to need another toolchain.
func (r *Run) analyze(ctx context.Context) (err error) {
	p := r.prepared
	analyzer, ok := r.engine.drivers[r.job.Language.Driver].(lang.Analyzer)
	if !ok {
		return nil
	}
	use := lang.Use{
		Params: r.job.Params != nil, Entry: r.job.Entry, Call: r.job.HasCalls,
		Dialect: r.job.Options.Dialect, Plain: r.job.Options.Plain,
	}
	if r.session != nil {
		use.Session, use.Running = true, slices.Collect(maps.Keys(r.session.drivers))
	}
	if p.analysis, err = analyzer.Analyze(ctx, p.runtime, r.job.Program, use); err != nil || p.analysis.Language == "" {
		return err
	}
	other, err := r.engine.config.Table.Lookup(p.analysis.Language)
	if err != nil {
		return err
	}
	rt, err := r.place(ctx, other)
	if err != nil {
		return err
	}
	if p.runtime.Backend.Traits().Confines && !rt.Backend.Traits().Confines {
		// Otherwise the code could choose to leave its language's sandbox.
		return Refuse(ErrInvalid, "this code needs %s, which runs unconfined here; pass language %s to run it so",
			other.Name, other.ID)
	}
	p.runtime = rt
	return nil
}

// need is what the job says about packages, apart from its imports.
func (r *Run) need() packages.Need {
	need := packages.Need{
		Runtime: r.prepared.own, Program: r.job.Program,
		Declared: r.job.Dependencies, HostPackages: r.job.Policy.HostPackages,
	}
	if r.session != nil {
		need.Session = &r.session.packages
	}
	return need
}

// install resolves the program's packages. Test cases share the first answer.
func (r *Run) install(ctx context.Context, asked *lang.Call) error {
	if r.job.Options.NoPackages {
		return nil
	}
	p := r.prepared
	p.installOnce.Do(func() {
		need := r.need()
		need.Imports, need.Script, need.Optional = asked.Modules, asked.Script, asked.Optional
		need.Declared = slices.Concat(need.Declared, asked.Dependencies)
		p.installErr = r.resolve(ctx, need)
	})
	return p.installErr
}

func (r *Run) resolve(ctx context.Context, need packages.Need) error {
	installed, err := r.job.Policy.packages.Resolve(ctx, need)
	if err == nil {
		r.holdPackages(installed)
		r.prepared.environment.Store(installed)
	}
	return err
}

func (p *prepared) abilities() lang.Abilities { return lang.AbilitiesOf(p.driver) }

// packages is nil where the program has none, or none yet.
func (p *prepared) packages() *packages.Environment { return p.environment.Load() }

// installed lists the packages that this call installed. Like isolation, it takes a nil p.
func (p *prepared) installed() []string {
	if p == nil || p.packages() == nil {
		return nil
	}
	return p.packages().Installed
}

// notes are for the outcome, however the program ends.
func (p *prepared) notes() []string {
	if p == nil {
		return nil
	}
	if installed := p.packages(); installed != nil {
		return slices.Concat(p.warnings, installed.Warnings)
	}
	return p.warnings
}

// isolation names the tier that was chosen, if any was.
func (p *prepared) isolation() string {
	if p == nil || p.runtime == nil {
		return ""
	}
	return p.runtime.Backend.Name()
}

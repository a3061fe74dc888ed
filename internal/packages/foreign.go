package packages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// An ecosystem is foreign to a language whose row does not name it. Its packages are installed with its own
// language's toolchain. A program uses them through child processes, and its build never sees them.

// foreignOf gives the foreign ecosystems that have some of the specs, or that the call's session already uses.
func (m *Manager) foreignOf(need Need, specs []Spec) []Ecosystem {
	if len(specs) == 0 && need.Session == nil {
		return nil
	}
	return slices.DeleteFunc(m.sourceOf(need.Runtime.Language).foreign(), func(e Ecosystem) bool {
		return len(specsOf(e, specs)) == 0 && !need.Session.usesForeign(e)
	})
}

// Runtime gives what a call's sandbox must have: its language's toolchain, and those of its foreign packages.
// That is need.Runtime itself where it lacks none. Its error is as Resolve's.
func (m *Manager) Runtime(ctx context.Context, need Need) (*toolchain.Runtime, error) {
	rt := need.Runtime
	if rt.Language.AllToolchains {
		return rt, nil
	}
	specs, err := m.parse(rt.Language, need.Declared)
	if err != nil {
		return nil, err
	}
	for _, e := range m.foreignOf(need, specs) {
		if _, err := m.permitted(specs); err != nil {
			return nil, err
		}
		other, err := m.runtimeFor(ctx, need.Runtime, e)
		if err != nil {
			return nil, err
		}
		if other.Tools != nil {
			rt = &toolchain.Runtime{Toolchain: rt.With(other.Toolchain), Backend: rt.Backend}
		}
	}
	return rt, nil
}

// guessBackoff is how long guesses are not tried again after they have failed. Each try may take many seconds.
const guessBackoff = 10 * time.Minute

// addForeign follows the language's own packages, which come first on PATH.
// An ecosystem that only guesses call for cannot stop the program, whatever is wrong with it.
func (plan *Plan) addForeign(e Ecosystem, specs []Spec) error {
	specs = specsOf(e, specs)
	if plan.Need.Session.usesForeign(e) || slices.ContainsFunc(specs, func(s Spec) bool { return !isGuess(s) }) {
		return plan.addForeignSpecs(e, specs)
	}
	failed, ok := plan.m.failedGuesses.Load(e.Name())
	if ok && time.Since(failed.(time.Time)) < guessBackoff {
		return nil
	}
	err := plan.addForeignSpecs(e, specs)
	if err == nil || plan.ctx.Err() != nil {
		return err
	}
	if !IsFinal(err) {
		plan.m.failedGuesses.Store(e.Name(), time.Now())
	}
	plan.Environment.Notes = append(plan.Environment.Notes, guessesLeftOut(err))
	return nil
}

func (plan *Plan) addForeignSpecs(e Ecosystem, specs []Spec) error {
	q, err := plan.m.queryFor(plan.ctx, plan.Need.Runtime, e)
	if err != nil {
		return err
	}
	plan.Environment.endOwn()
	return plan.add(q, specs)
}

// queryFor gives a query with no specs, for the packages that rt's programs get of an ecosystem.
func (m *Manager) queryFor(ctx context.Context, rt *toolchain.Runtime, e Ecosystem) (Query, error) {
	installer, err := m.runtimeFor(ctx, rt, e)
	if err != nil {
		return Query{}, err
	}
	q := m.newQuery(installer, e)
	if e.Name() == rt.Language.Packages {
		return q, nil
	}
	q.foreignTo = rt.Language
	if builder, ok := e.(CommandBuilder); ok {
		q.ecosystem, q.target = commands{e, builder}, cache.Key(q.target, "commands")[:16]
	}
	return q, nil
}

// runtimeFor gives the toolchain that installs an ecosystem's packages for the programs of rt:
// rt itself, another language's as rt's own sandbox has it, or none for an ecosystem of no language.
func (m *Manager) runtimeFor(ctx context.Context, rt *toolchain.Runtime, e Ecosystem) (*toolchain.Runtime, error) {
	l := rt.Language.FirstWithPackages(e.Name())
	switch {
	case l == nil:
		// What no toolchain loads may have its own path built in.
		bare := rt.Bare(rt.Backend.Path(m.store.Dir(m.options.Area)))
		return &toolchain.Runtime{Toolchain: bare, Backend: rt.Backend}, nil
	case e.Name() == rt.Language.Packages:
		return rt, nil
	case rt.Image != "":
		return &toolchain.Runtime{Toolchain: rt.InSameImage(l), Backend: rt.Backend}, nil
	}
	other, err := m.options.Runtime(ctx, l.ID)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), Failure("cannot install %s packages: %v", e.Name(), err))
	} else if other.Image != "" {
		return nil, Failure("cannot install %s packages for %s, because %s runs only in a container here; "+
			"run: sandpit install %[3]s", e.Name(), rt.Language.Name, l.ID)
	}
	// The program's tier, since another language's may be weaker.
	return &toolchain.Runtime{Toolchain: other.Toolchain, Backend: rt.Backend}, nil
}

// commands is a CommandBuilder as other languages have it.
type commands struct {
	Ecosystem
	builder CommandBuilder
}

func (commands) Lock(in *Install, specs []Spec) (_ string, err error) {
	specs = slices.Clone(specs)
	for i := range specs {
		if specs[i].Version, err = in.PinnedVersion(specs[i]); err != nil {
			return "", err
		}
	}
	specs = Canonical(specs)
	for i, s := range specs {
		if slices.ContainsFunc(specs[:i], func(other Spec) bool { return other.Name == s.Name }) {
			return "", Failure("cannot install %s in two versions, since they have the same command", s.Name)
		}
	}
	return string(Encode(specs)), nil
}

func (c commands) Install(in *Install, lock, dir string) (Contents, error) {
	specs, err := in.DecodeSpecs(lock)
	if err != nil {
		return Contents{}, err
	}
	return c.builder.BuildCommands(in, specs, dir)
}

func (commands) Expose(e *Environment, rt *toolchain.Runtime, p *Part) error {
	e.Bin = append(e.Bin, p.Path(rt, "bin"))
	return nil
}

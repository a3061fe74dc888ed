package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// mixedName is the value of "packages" for a shell, whose scripts can start other languages' programs.
const mixedName = "mixed"

// A mix gives a shell the packages of every ShellEcosystem. A dependency is the
// first one's, unless it begins with another's name and a colon.
type mix []ShellEcosystem

func mixOf(all []Ecosystem) (s source) {
	var members mix
	for _, e := range all {
		if member, ok := e.(ShellEcosystem); ok {
			members = append(members, member)
			s.reader, s.ecosystems = members, append(s.ecosystems, e)
		}
	}
	return s
}

func (members mix) Parse(text string) (Spec, string, bool) {
	named := slices.IndexFunc(members, func(e ShellEcosystem) bool { return strings.HasPrefix(text, e.Name()+":") })
	return members[max(named, 0)].Parse(text)
}

func (members mix) ReadManifests(need Need) (all []Spec, err error) {
	// A script block belongs to a program in an ecosystem's own language.
	need.Script = ""
	for _, e := range members {
		specs, err := e.ReadManifests(need)
		if err != nil {
			return nil, err
		}
		all = Overlay(all, specs)
	}
	return all, nil
}

func (members mix) Plan(plan *Plan, specs []Spec) error {
	if _, err := plan.m.permitted(specs); err != nil {
		return err
	}
	for _, e := range members {
		own := slices.DeleteFunc(slices.Clone(specs), func(s Spec) bool { return !installs(e, s) })
		if len(own) == 0 && !plan.Need.pin.has(e) {
			continue
		}
		rt, err := plan.m.runtimeFor(plan.ctx, plan.Need.Runtime, e)
		if err != nil {
			return err
		}
		p, err := plan.add(newQuery(rt, e), own)
		if err != nil {
			return err
		}
		if p != nil && p.entry != nil {
			e.ExposeToShell(plan.Environment, rt, p)
		}
	}
	return nil
}

func installs(e Ecosystem, s Spec) bool { return slices.Contains(e.Kinds(), s.Kind) }

// runtimeFor gives the toolchain that installs an ecosystem's packages for the programs of rt:
// rt itself, or another language's as rt's own sandbox has it.
func (m *Manager) runtimeFor(ctx context.Context, rt *toolchain.Runtime, e Ecosystem) (*toolchain.Runtime, error) {
	member, ok := e.(ShellEcosystem)
	if !ok || e.Name() == rt.Language.Packages {
		return rt, nil
	}
	id := member.Language()
	if rt.Image != "" {
		tc, err := rt.InSameImage(id)
		return &toolchain.Runtime{Toolchain: tc, Backend: rt.Backend}, err
	}
	other, err := m.options.Runtime(ctx, id)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), Failure("cannot install %s packages: %v", e.Name(), err))
	} else if other.Image != "" {
		return nil, Failure("cannot install %s packages for %s, because %s runs only in a container here; "+
			"run: sandpit install %[3]s", e.Name(), rt.Language.Name, id)
	}
	// The shell's tier, since another language's may be weaker.
	return &toolchain.Runtime{Toolchain: other.Toolchain, Backend: rt.Backend}, nil
}

package packages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// Allows says whether a language's programs may declare a package.
func (m *Manager) Allows(l *toolchain.Language, text string) bool {
	_, err := m.admit(l, text)
	return err == nil
}

// WouldInstall says that to declare a package would add it to an environment, which may be nil, as far as is
// known without asking an index. onHost says whether the host has a language's toolchain.
func (m *Manager) WouldInstall(
	rt *toolchain.Runtime, have *Environment, text string, onHost func(*toolchain.Language) bool,
) bool {
	s, err := m.admit(rt.Language, text)
	if err != nil || m.options.NoInstall {
		return false
	}
	isIt := func(other Spec) bool { return other.Kind == s.Kind && other.Name == s.Name }
	if have != nil && slices.ContainsFunc(have.parts, func(p *Part) bool { return slices.ContainsFunc(p.Specs, isIt) }) {
		return false
	}
	source := m.sourceOf(rt.Language)
	if installs(source.own, s.Kind) {
		return true
	}
	e, _ := source.cutPrefix(s.Kind.Name + ":")
	if l := rt.Language.FirstWithPackages(e.Name()); l != nil {
		// What an image has is not known.
		return rt.Image == "" && onHost(l)
	}
	q := m.newQuery(rt, e)
	if err = m.configure(&q, Project{}); err == nil {
		_, err = e.Routes(q, m.options)
	}
	return err == nil
}

func (m *Manager) admit(l *toolchain.Language, text string) (Spec, error) {
	specs, err := m.parse(l, []string{text})
	if err != nil {
		return Spec{}, err
	}
	_, err = m.permitted(specs)
	return specs[0], err
}

// permitted applies the operator's lists. It drops the guesses that they rule out, and refuses any other such spec.
func (m *Manager) permitted(specs []Spec) (allowed []Spec, err error) {
	for _, s := range specs {
		if s.Kind.Permit != nil {
			if err := s.Kind.Permit(s, m.options); err != nil {
				return nil, err
			}
		}
		if m.options.Allow == nil || slices.ContainsFunc(m.options.Allow, s.matches) {
			allowed = append(allowed, s)
		} else if s.Origin != Guessed {
			return nil, BadSpec("the package %s is not among those that this server allows (%s)", s.ID(), m.allowList())
		}
	}
	return allowed, nil
}

// allowList words the list for a message.
func (m *Manager) allowList() string { return cmp.Or(Brief(m.options.Allow), "none") }

// matches reads one entry of the allow-list.
func (s Spec) matches(entry string) bool {
	entry = strings.TrimPrefix(entry, s.Kind.Name+":")
	stem, wild := strings.CutSuffix(entry, "*")
	if normalize := s.Kind.Normalize; normalize != nil {
		stem, s.Name = normalize(stem), normalize(s.Name)
	}
	return s.Name == stem || wild && strings.HasPrefix(s.Name, stem) || s.isInside(stem)
}

package deps

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
)

// offer finds a cached environment that has all that an order wants, and more.
//
// A package can change how every other in its environment behaves, so callers
// must not be handed each other's choices. Only what the operator warmed is on
// offer, unless callers can install nothing.
func (m *Manager) offer(o order) *part {
	p := m.offerUnder(o, o.settings.Key)
	if operators := o.settings.OperatorKey(); p == nil && operators != o.settings.Key {
		return m.offerUnder(o, operators)
	}
	return p
}

// offerUnder looks among the environments that were made under one key of settings.
func (m *Manager) offerUnder(o order, settingsKey string) *part {
	areas := []cache.Area{cache.Tools}
	if m.options.NoInstall {
		areas = append(areas, cache.Packages)
	}
	for _, area := range areas {
		for _, key := range m.store.Keys(area, o.prefix(settingsKey)) {
			r, ok := m.resolution(area, key)
			if !ok || r.Environment == "" {
				continue
			}
			p := &part{resolution: r}
			if p.contents, ok = m.contents.read(m.store.Path(cache.Packages, r.Environment), contentsFile); !ok || !p.covers(o.specs) || !p.keeps(o.pinned) {
				continue
			}
			if settingsKey != o.settings.Key && !o.settings.SameAsOperators(maps.Keys(p.Packages)) {
				continue
			}
			if p = m.hold(o.target, r); p != nil {
				return p
			}
		}
	}
	return nil
}

// keeps says whether the part has all of a session's packages, at the same versions.
func (p *part) keeps(pinned *part) bool {
	if pinned != nil {
		for name, version := range pinned.Packages {
			if p.Packages[name] != version {
				return false
			}
		}
	}
	return true
}

// covers says whether the part surely meets all of specs.
func (p *part) covers(specs []spec) bool {
	return !slices.ContainsFunc(specs, func(s spec) bool { return !p.meets(s) })
}

func (p *part) meets(s spec) bool {
	if slices.ContainsFunc(p.Specs, s.same) {
		return true
	}
	if slices.Contains(p.Skipped, s.id()) {
		return s.Origin != declared
	}
	version, ok := p.Packages[s.id()]
	switch s.Kind {
	case kindGo:
		// A module that was named is installed whole.
		return slices.ContainsFunc(p.Specs, func(have spec) bool {
			return have.Origin == declared && s.Origin != declared && strings.HasPrefix(s.Name, have.Name+"/")
		}) || ok && slices.ContainsFunc(p.Specs, func(have spec) bool { return have.Name == s.Name }) && (s.Version == "" || s.Version == version)
	case kindJSR:
		ok = ok && slices.ContainsFunc(p.Specs, func(have spec) bool { return have.id() == s.id() && have.Origin == declared })
	case kindCargo:
		ok = ok && p.Libraries[libraryName(s.Name)] != ""
	}
	return ok && len(s.Extras) == 0 && !s.hashed() && satisfies(s.Kind, version, s.Version)
}

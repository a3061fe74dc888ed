package packages

import (
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
)

// superset finds a cached environment that has all that a query wants, and more.
//
// A package can change how every other in its environment behaves, so callers
// must not be handed each other's choices. Only what the operator warmed
// counts, unless callers can install nothing.
func (m *Manager) superset(q Query) *Part {
	p := m.supersetUnder(q, q.settingsKey)
	if operators := q.operatorKey; p == nil && operators != q.settingsKey {
		return m.supersetUnder(q, operators)
	}
	return p
}

// supersetUnder looks among the environments that were made under one key of settings.
func (m *Manager) supersetUnder(q Query, settingsKey string) *Part {
	areas := []cache.Area{cache.Tools}
	if m.options.NoInstall {
		areas = append(areas, m.options.Area)
	}
	for _, area := range areas {
		for _, key := range m.store.Keys(area, q.keyPrefix(settingsKey)) {
			r, ok := m.cachedResolution(area, key)
			if !ok || r.Environment == "" {
				continue
			}
			p := &Part{resolution: r}
			p.Contents, ok = m.readContents(m.store.Path(m.options.Area, r.Environment))
			if !ok || !p.covers(q.Specs) || !p.keeps(q.Pinned) {
				continue
			}
			if settingsKey != q.settingsKey && !q.sameAsOperators(maps.Keys(p.Packages)) {
				continue
			}
			if p = m.hold(q, r); p != nil {
				return p
			}
		}
	}
	return nil
}

// keeps says whether the part has all of a session's packages, at the same versions.
func (p *Part) keeps(pinned *Part) bool {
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
func (p *Part) covers(specs []Spec) bool {
	return !slices.ContainsFunc(specs, func(s Spec) bool { return !p.meets(s) })
}

func (p *Part) meets(s Spec) bool {
	switch {
	case slices.ContainsFunc(p.Specs, s.Same):
		return true
	case slices.Contains(p.Skipped, s.ID()):
		return s.Origin != Declared
	case s.Kind.Meets != nil:
		return s.Kind.Meets(p, s)
	}
	return p.HasVersion(s)
}

// HasVersion says that the part has the spec's package in a version that surely fits, and that the spec asks no more.
func (p *Part) HasVersion(s Spec) bool {
	version, ok := p.Packages[s.ID()]
	return ok && len(s.Extras) == 0 && !s.Hashed() && s.Kind.satisfies(version, s.Version)
}

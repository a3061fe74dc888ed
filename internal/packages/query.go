package packages

import (
	"iter"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// layout is in every key. It changes when what is stored under one does.
const layout = "3"

// A Query is what one call wants of one ecosystem, for one toolchain. Its answer is cached.
type Query struct {
	*toolchain.Runtime
	Specs []Spec
	// Settings are the OperatorSettings with the request's own added. Both are the ecosystem's own type.
	Settings, OperatorSettings Settings
	// Pinned is what a session already has, or nil.
	Pinned *Part
	// Warming says that the operator asks, so that the result will serve later queries for any of its packages.
	Warming bool

	ecosystem Ecosystem
	// foreignTo is the program's language, where the ecosystem is not its own.
	foreignTo *toolchain.Language
	area      cache.Area
	// target identifies the ecosystem, the toolchain and the area.
	target                   string
	settingsKey, operatorKey string
	// variant tells the query from others that have the same specs.
	variant []string
}

func (m *Manager) newQuery(rt *toolchain.Runtime, e Ecosystem) Query {
	// Not the fingerprint where it can be helped, so that two languages on one interpreter share packages.
	identity := rt.Version
	if rt.Image != "" || identity == "" {
		identity = rt.Fingerprint
	}
	target := []string{e.Name(), rt.Tool(), identity}
	if m.options.Area != cache.Packages {
		// Every key derives from this, so no resolution, build or fork server of one partition serves another.
		target = append(target, string(m.options.Area))
	}
	return Query{Runtime: rt, ecosystem: e, area: m.options.Area, target: cache.Key(target...)[:16]}
}

// Key names something that is made for the query's toolchain from the given inputs.
func (q Query) Key(inputs ...string) string {
	return cache.Key(append([]string{layout, q.target}, inputs...)...)[:32]
}

// cacheKey gives where the query's resolution is stored. Warmed ones lie apart, where they are quickly listed.
func (q Query) cacheKey() (cache.Area, string) {
	parts := append([]string{layout}, q.variant...)
	for _, s := range q.Specs {
		parts = append(append(parts, s.Kind.Name, s.String()), s.Hashes...)
	}
	if q.Pinned != nil {
		parts = append(parts, q.Pinned.Environment)
	}
	area := q.area
	if q.Warming {
		area = cache.Tools
	}
	return area, q.keyPrefix(q.settingsKey) + cache.Key(parts...)[:40]
}

func (q Query) keyPrefix(settingsKey string) string {
	return "set" + layout + "-" + q.target + "-" + settingsKey + "-"
}

// sameAsOperators says that the request's own settings have no bearing on any of these packages.
func (q Query) sameAsOperators(ids iter.Seq[string]) bool {
	return q.Settings.SameFor(ids, q.OperatorSettings)
}

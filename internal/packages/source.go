package packages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// mixedName is the value of "packages" for a shell, which has no ecosystem of its own and reads every ShellEcosystem's manifests.
const mixedName = "mixed"

// A source is where a language's packages come from.
type source struct {
	// own is the language's ecosystem, or nil. Every other is foreign to it (see foreign.go).
	own Ecosystem
	// listed are those whose manifests are read. A dependency with no prefix is the first one's.
	listed []Ecosystem
	// prefixed are those that a dependency can name by a prefix.
	prefixed []Ecosystem
}

// sourcesOf gives the source for each value of "packages" in the table of languages.
func sourcesOf(all []Ecosystem) map[string]source {
	var prefixed, shells []Ecosystem
	for _, e := range all {
		if e.Name() == e.Kinds()[0].Name {
			prefixed = append(prefixed, e)
		}
		if _, ok := e.(ShellEcosystem); ok {
			shells = append(shells, e)
		}
	}
	sources := map[string]source{"": {prefixed: prefixed}, mixedName: {listed: shells, prefixed: prefixed}}
	for _, e := range all {
		sources[e.Name()] = source{e, []Ecosystem{e}, prefixed}
	}
	return sources
}

// CheckLanguages refuses a row whose "packages" names none of the ecosystems.
func CheckLanguages(rows []*toolchain.Language, all []Ecosystem) error {
	for _, l := range rows {
		sources := sourcesOf(all)
		if _, ok := sources[l.Packages]; !ok {
			return fmt.Errorf("language table: %s: unknown packages %q; use one of %s",
				l.ID, l.Packages, strings.Join(slices.Sorted(maps.Keys(sources))[1:], ", "))
		}
	}
	return nil
}

func (m *Manager) sourceOf(l *toolchain.Language) source { return m.sources[l.Packages] }

func installs(e Ecosystem, kind *Kind) bool { return e != nil && slices.Contains(e.Kinds(), kind) }

// foreign gives the ecosystems whose packages the language's own cannot install.
func (s source) foreign() []Ecosystem {
	return slices.DeleteFunc(slices.Clone(s.prefixed), func(e Ecosystem) bool { return installs(s.own, e.Kinds()[0]) })
}

// specsOf gives those that an ecosystem installs.
func specsOf(e Ecosystem, specs []Spec) []Spec {
	return slices.DeleteFunc(slices.Clone(specs), func(s Spec) bool { return !installs(e, s.Kind) })
}

// cutPrefix gives the ecosystem that a dependency names, or nil, and the rest of it.
func (s source) cutPrefix(text string) (Ecosystem, string) {
	for _, e := range s.prefixed {
		if rest, ok := strings.CutPrefix(text, e.Name()+":"); ok {
			return e, rest
		}
	}
	return nil, text
}

// Parse reads a dependency of any ecosystem.
func (s source) Parse(text string) (Spec, string, bool) {
	e, rest := s.cutPrefix(text)
	if e == nil {
		return s.listed[0].Parse(text)
	}
	spec, example, ok := e.Parse(rest)
	return spec, e.Name() + ":" + example, ok
}

func (m *Manager) parse(l *toolchain.Language, dependencies []string) ([]Spec, error) {
	s := m.sourceOf(l)
	isBare := func(text string) bool {
		e, _ := s.cutPrefix(trimSpec(text))
		return e == nil
	}
	if len(s.listed) == 0 && slices.ContainsFunc(dependencies, isBare) {
		var prefixes []string
		for _, e := range s.prefixed {
			prefixes = append(prefixes, e.Name()+":")
		}
		return nil, BadSpec("Sandpit installs no packages for %s; pass the library's source in files, "+
			"or give a tool's package its ecosystem's prefix (%s)", l.Name, strings.Join(prefixes, " "))
	}
	return ParseSpecs(s, dependencies)
}

// readManifests gives the specs that the request's own files list.
func (s source) readManifests(need Need) (all []Spec, err error) {
	if s.own != nil {
		return s.own.ReadManifests(need)
	}
	// A script block belongs to a program in an ecosystem's own language.
	need.Script = ""
	for _, e := range s.listed {
		specs, err := e.ReadManifests(need)
		if err != nil {
			return nil, err
		}
		all = Overlay(all, specs)
	}
	return all, nil
}

package deno

import (
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	if rest, isJSR := strings.CutPrefix(text, "jsr:"); isJSR {
		s, ok := asJSR(npm.ParsePackage(rest))
		return s, "jsr:@std/path@1", ok
	}
	return npm.Ecosystem{}.Parse(text)
}

// asJSR converts a spec that was read by npm's grammar. JSR's differs only in that a name needs a scope.
func asJSR(s packages.Spec, ok bool) (packages.Spec, bool) {
	s.Kind = jsrKind
	return s, ok && s.Name[0] == '@'
}

// meetsJSR needs a package that was declared, since of an imported one only some modules are installed.
func meetsJSR(p *packages.Part, s packages.Spec) bool {
	declares := func(have packages.Spec) bool { return have.ID() == s.ID() && have.Origin == packages.Declared }
	return slices.ContainsFunc(p.Specs, declares) && p.HasVersion(s)
}

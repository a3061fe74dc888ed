package deno

import (
	"net/url"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

// parseImport is false for an import that names no package.
func parseImport(text string) (packages.Spec, bool) {
	if len(text) > npm.MaxImportLength {
		return packages.Spec{}, false
	}
	if u, err := url.Parse(text); err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" {
		return packages.Spec{Kind: urlKind, Name: u.String(), Origin: packages.Inferred}, true
	}
	if rest, isJSR := strings.CutPrefix(text, "jsr:"); isJSR {
		return asJSR(npm.ParseImport("npm:" + rest))
	}
	return npm.ParseImport(text)
}

// AddImports keeps an import beside a named spec of its package, as a program may import any version.
func (Ecosystem) AddImports(need packages.Need, specs []packages.Spec) []packages.Spec {
	for _, text := range need.Imports {
		s, ok := parseImport(text)
		if s.Kind == npm.Kind {
			// Such a package is installed whole.
			s.Path = ""
		}
		if ok {
			specs = append(specs, s)
		}
	}
	return specs
}

func (Ecosystem) Provides(p *packages.Part, module string) bool {
	s, ok := parseImport(module)
	return ok && p.Packages[s.Name] != ""
}

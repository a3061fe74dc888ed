package npm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// MaxImportLength bounds an import's specifier.
const MaxImportLength = 4 * packages.MaxSpecLength

// ParseImport reads a bare or an npm: import. It is false for one that names no package.
func ParseImport(text string) (packages.Spec, bool) {
	if len(text) > MaxImportLength {
		return packages.Spec{}, false
	}
	if rest, prefixed := strings.CutPrefix(text, "npm:"); prefixed {
		text = strings.TrimPrefix(rest, "/")
	}
	parts, length := strings.Split(text, "/"), 1
	if strings.HasPrefix(text, "@") && len(parts) > 1 {
		length = 2
	}
	name := strings.Join(parts[:length], "/")
	s, ok := ParsePackage(name)
	s.Path, s.Origin = text[len(name):], packages.Inferred
	return s, ok && !slices.Contains(parts, "..")
}

func (Ecosystem) AddImports(need packages.Need, specs []packages.Spec) []packages.Spec {
	for _, text := range need.Imports {
		s, ok := ParseImport(text)
		if !ok || need.HostPackages && isInstalled(s.Name, need.Runtime.NodeGlobal) {
			continue
		}
		// A package is installed whole.
		s.Path = ""
		specs = packages.Overlay(specs, []packages.Spec{s})
	}
	return specs
}

// isInstalled says whether one of the host's folders has a package.
func isInstalled(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func (Ecosystem) Provides(p *packages.Part, module string) bool {
	s, ok := ParseImport(module)
	return ok && p.Packages[s.Name] != ""
}

package deps

import (
	"os"
	"path/filepath"
	"slices"
)

// Provides says whether the environment has a Python module, or the package of a JavaScript import.
func (e *Environment) Provides(module string) bool {
	if e == nil {
		return false
	}
	s, isSpecifier := parseSpecifier(module)
	return slices.ContainsFunc(e.parts, func(p *part) bool {
		if p == e.python() {
			return p.provides(module)
		}
		return isSpecifier && p.Packages[s.Name] != ""
	})
}

// Absent returns the JavaScript imports whose packages are in none of the host's folders.
func Absent(imports, folders []string) []string {
	return slices.DeleteFunc(slices.Clone(imports), func(text string) bool {
		s, ok := parseSpecifier(text)
		return ok && s.Kind == kindNPM && slices.ContainsFunc(folders, func(dir string) bool {
			_, err := os.Stat(filepath.Join(dir, s.Name))
			return err == nil
		})
	})
}

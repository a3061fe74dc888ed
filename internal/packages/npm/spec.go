package npm

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

var specPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		word    = `[A-Za-z0-9][A-Za-z0-9._-]*`
		name    = `(@` + word + `/[A-Za-z0-9_][A-Za-z0-9._-]*|` + word + `)`
		version = `([0-9A-Za-z*^~<>=][0-9A-Za-z .*^~<>=|+-]*)`
	)
	return regexp.MustCompile(`^` + name + `(?:(?:@|==)` + version + `)?$`)
})

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	s, ok := ParsePackage(strings.TrimPrefix(text, "npm:"))
	return s, "lodash@4.17.21", ok
}

// ParsePackage reads NAME or NAME@RANGE.
func ParsePackage(text string) (packages.Spec, bool) {
	m := specPattern().FindStringSubmatch(text)
	if m == nil {
		return packages.Spec{}, false
	}
	name, version := m[1], m[2]
	return packages.Spec{Kind: Kind, Name: name, Version: version}, !packages.IsArchive(version) && name != "node_modules"
}

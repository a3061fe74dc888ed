package cargo

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

var specPattern = sync.OnceValue(func() *regexp.Regexp {
	const version = `(?: *(?:@|==?) *"?(latest|[0-9*^~<>=][0-9A-Za-z .*^~<>=,+-]*)"?)?`
	return regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_-]*)` + packages.ExtrasPattern + version + `$`)
})

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	s, ok := parseSpec(text)
	return s, "serde[derive]@1", ok
}

func parseSpec(text string) (packages.Spec, bool) {
	m := specPattern().FindStringSubmatch(text)
	if m == nil {
		return packages.Spec{}, false
	}
	name, features, version := m[1], m[2], strings.TrimSpace(m[3])
	isWhole := strings.Count(version, ".") == 2 && !strings.Contains(version, "*")
	// To Cargo a bare 1.2.3 means any later 1.x, but whoever writes name@1.2.3 means that one.
	meansExact := strings.Contains(text, "==") || strings.Contains(text, "@") && isWhole
	if version == "latest" {
		version = ""
	} else if hasNoOperator(version) && meansExact {
		version = "=" + version
	}
	return packages.Spec{Kind: Kind, Name: name, Extras: packages.SplitList(features), Version: version}, true
}

func hasNoOperator(version string) bool {
	return version != "" && version[0] >= '0' && version[0] <= '9'
}

// caret spells out what Cargo means by a bare version, or by none.
func caret(version string) string {
	switch {
	case version == "":
		return "*"
	case hasNoOperator(version) && !strings.Contains(version, "*"):
		return "^" + version
	}
	return version
}

// meets needs a crate that a program can link, and not one that only another crate uses.
func meets(p *packages.Part, s packages.Spec) bool {
	return p.Libraries[libraryName(s.Name)] != "" && (s.Origin == packages.Inferred || p.HasVersion(s))
}

// normalize follows crates.io, where no two names differ only in case or in "-" and "_".
func normalize(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

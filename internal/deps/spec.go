package deps

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"

	"github.com/sandpit/sandpit/internal/registry"
)

// The kinds of package. Those that a language can have are its Packages value.
const (
	kindPyPI  = registry.ForPython
	kindNPM   = registry.ForNPM
	kindJSR   = "jsr"
	kindURL   = "url"
	kindGo    = registry.ForGo
	kindCargo = registry.ForCargo
	kindDeno  = registry.ForDeno
	kindMixed = "mixed"
)

const maxSpecLength = 512

// A spec is a package that a program wants. Every field has been checked, so
// that no installer can read it as an option, a path or a place to fetch from.
type spec struct {
	Kind, Name string
	Version    string   `json:",omitempty"`
	Extras     []string `json:",omitempty"` // Python's extras, Rust's features
	Marker     string   `json:",omitempty"` // a PEP 508 condition
	// Hashes, each "ALGORITHM:DIGEST", are those that a Python package's file may have.
	Hashes []string `json:",omitempty"`
	// Path is what follows the name in a JSR import, with its slash.
	Path   string `json:",omitempty"`
	Origin origin `json:",omitempty"`
}

// origin says how sure it is that the program needs a package.
type origin int

const (
	declared origin = iota
	// inferred is an import. It is skipped if no such package exists.
	inferred
	// guessed is a library's optional need. It is also skipped if policy forbids it.
	guessed
)

// String gives the spec as its ecosystem writes it.
func (s spec) String() string {
	text := s.Name
	if len(s.Extras) > 0 {
		text += "[" + strings.Join(s.Extras, ",") + "]"
	}
	if s.Version != "" && s.Kind != kindPyPI {
		text += "@"
	}
	text += s.Version + s.Path
	if s.Marker != "" {
		text += "; " + s.Marker
	}
	return text
}

// id tells a package from those of other kinds.
func (s spec) id() string {
	if s.Kind == kindJSR {
		return "jsr:" + s.Name
	}
	return s.Name
}

func (s spec) hashed() bool { return len(s.Hashes) > 0 }

// exactVersion gives the one version that a Python or JavaScript spec allows, if it allows just one.
func (s spec) exactVersion() string {
	if s.Kind != kindPyPI {
		if numbers, _ := release(s.Version); len(numbers) == 3 {
			return s.Version
		}
		return ""
	}
	for clause := range strings.SplitSeq(s.Version, ",") {
		if strings.HasPrefix(clause, "==") && !strings.Contains(clause, "*") {
			return strings.TrimLeft(clause, "=")
		}
	}
	return ""
}

type grammar struct{ pypi, npm, crate, archive, goVersion *regexp.Regexp }

var patterns = sync.OnceValue(func() grammar {
	const (
		word   = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`
		extras = `(?:\[ *(` + word + `(?: *, *` + word + `)*)? *\])?`
		clause = `(?:===?|~=|!=|<=?|>=?) *v?[0-9][A-Za-z0-9.*+!_-]*`
		part   = `[A-Za-z0-9][A-Za-z0-9._-]*`
	)
	return grammar{
		pypi: regexp.MustCompile(`^(` + word + `) *` + extras + ` *(?:\(?(` + clause + `(?: *, *` + clause +
			`)*)\)?|@([0-9][0-9a-z.]*|latest))? *(?:; *([a-z_("'][A-Za-z0-9_ .'"<>=!~()*-]*))?$`),
		npm:       regexp.MustCompile(`^(@` + part + `/[A-Za-z0-9_][A-Za-z0-9._-]*|` + part + `)(?:(?:@|==)([0-9A-Za-z*^~<>=][0-9A-Za-z .*^~<>=|+-]*))?$`),
		crate:     regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_-]*)` + extras + `(?: *(?:@|==?) *"?(latest|[0-9*^~<>=][0-9A-Za-z .*^~<>=,+-]*)"?)?$`),
		archive:   regexp.MustCompile(`(?i)\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.[a-z0-9]+)$`),
		goVersion: regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+_-]*$`),
	}
})

// parseSpec reads a declared dependency of a language whose packages are of the given kind.
func parseSpec(kind, text string) (spec, error) {
	text = strings.Trim(text, " \t\r\n")
	if len(text) > maxSpecLength {
		return spec{}, badSpec("a dependency may have at most %d characters", maxSpecLength)
	}
	var (
		s       spec
		ok      bool
		example string
	)
	name, isNPM := strings.CutPrefix(text, "npm:")
	switch {
	case kind == kindDeno && strings.HasPrefix(text, "jsr:"):
		s, ok = parseJSR(text[len("jsr:"):])
		example = "jsr:@std/path@1"
	case kind == kindNPM || kind == kindDeno || kind == kindMixed && isNPM:
		s, ok = parseNPM(name)
		example = "lodash@4.17.21"
	case kind == kindPyPI || kind == kindMixed:
		s, ok = parsePyPI(strings.TrimPrefix(text, "pypi:"))
		example = "pandas==2.2.3"
	case kind == kindGo:
		s, ok = parseModule(text)
		example = "github.com/google/uuid@v1.6.0"
	case kind == kindCargo:
		s, ok = parseCrate(text)
		example = "serde[derive]@1"
	}
	// A dash after a space starts an option, as in a requirements file, unless it is in a range such as "1 - 2".
	if !ok || strings.Contains(strings.ReplaceAll(s.Version, " - ", ""), " -") || strings.Contains(s.Marker, " -") {
		return spec{}, badSpec("dependency %q must be a name with an optional version, such as %s; options, paths and URLs are refused", text, example)
	}
	return s, nil
}

func parsePyPI(text string) (spec, bool) {
	m := patterns().pypi.FindStringSubmatch(strings.ReplaceAll(text, "\t", " "))
	if m == nil || patterns().archive.MatchString(m[1]) || patterns().archive.MatchString(m[4]) {
		return spec{}, false
	}
	s := spec{Kind: kindPyPI, Name: headless(registry.ProjectName(m[1])), Extras: splitList(m[2]), Version: strings.ReplaceAll(m[3], " ", ""), Marker: m[5]}
	if m[4] != "" && m[4] != "latest" {
		s.Version = "==" + m[4]
	}
	return s, true
}

// headless swaps OpenCV for its makers' build without windows. The usual one
// cannot even be imported on a server, and a sandbox has no display.
func headless(project string) string {
	if project == "opencv-python" || project == "opencv-contrib-python" {
		return project + "-headless"
	}
	return project
}

func parseNPM(text string) (spec, bool) {
	m := patterns().npm.FindStringSubmatch(text)
	if m == nil || patterns().archive.MatchString(m[2]) || m[1] == "node_modules" {
		return spec{}, false
	}
	return spec{Kind: kindNPM, Name: m[1], Version: m[2]}, true
}

func parseJSR(text string) (spec, bool) {
	s, ok := parseNPM(text)
	s.Kind = kindJSR
	return s, ok && s.Name[0] == '@'
}

func parseModule(text string) (spec, bool) {
	name, version, pinned := strings.Cut(text, "@")
	if module.CheckImportPath(name) != nil || !isRemoteImport(name) || strings.Contains(name, "...") ||
		strings.HasSuffix(name, ".go") && !strings.Contains(name, "/") || pinned && !patterns().goVersion.MatchString(version) {
		return spec{}, false
	}
	if pinned && version[0] <= '9' && strings.Contains(version, ".") {
		version = "v" + version
	}
	return spec{Kind: kindGo, Name: name, Version: version}, true
}

// isRemoteImport applies Go's rule that only a standard package has no dot in its first element.
func isRemoteImport(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return strings.Index(host, ".") > 0 && module.CheckPath(host) == nil
}

func parseCrate(text string) (spec, bool) {
	m := patterns().crate.FindStringSubmatch(text)
	if m == nil {
		return spec{}, false
	}
	s := spec{Kind: kindCargo, Name: m[1], Extras: splitList(m[2]), Version: strings.TrimSpace(m[3])}
	if s.Version == "latest" {
		s.Version = ""
	} else if s.Version != "" && s.Version[0] >= '0' && s.Version[0] <= '9' &&
		(strings.Contains(text, "==") || strings.Contains(text, "@") && strings.Count(s.Version, ".") == 2 && !strings.Contains(s.Version, "*")) {
		// To Cargo a bare 1.2.3 means any later 1.x, but whoever writes name@1.2.3 means that one.
		s.Version = "=" + s.Version
	}
	return s, true
}

// parseSpecifier reads a JavaScript import. It is false for one that names no package.
func parseSpecifier(text string) (spec, bool) {
	if len(text) > 4*maxSpecLength {
		return spec{}, false
	}
	if u, err := url.Parse(text); err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" {
		return spec{Kind: kindURL, Name: u.String(), Origin: inferred}, true
	}
	parse := parseNPM
	if scheme, rest, _ := strings.Cut(text, ":"); scheme == kindNPM || scheme == kindJSR {
		text = strings.TrimPrefix(rest, "/")
		if scheme == kindJSR {
			parse = parseJSR
		}
	}
	parts, length := strings.Split(text, "/"), 1
	if strings.HasPrefix(text, "@") && len(parts) > 1 {
		length = 2
	}
	name := strings.Join(parts[:length], "/")
	s, ok := parse(name)
	s.Path, s.Origin = text[len(name):], inferred
	return s, ok && !slices.Contains(parts, "..")
}

func splitList(text string) []string {
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	if len(items) == 0 {
		return nil
	}
	slices.Sort(items)
	return slices.Compact(items)
}

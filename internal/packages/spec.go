package packages

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxSpecLength bounds the text of a dependency.
const MaxSpecLength = 512

// A Spec is a package that a program wants. Every field has been checked, so
// that no installer can read it as an option, a path or a place to fetch from.
type Spec struct {
	Kind    *Kind
	Name    string
	Version string `json:",omitempty"`
	// Extras are the optional features that are wanted of it.
	Extras []string `json:",omitempty"`
	// Marker is a condition on the system, as in PEP 508.
	Marker string `json:",omitempty"`
	// Hashes, each "ALGORITHM:DIGEST", are those that its file may have.
	Hashes []string `json:",omitempty"`
	// Path is what follows the name in an import, with its slash, for a kind that is not installed whole.
	Path   string `json:",omitempty"`
	Origin Origin `json:",omitempty"`
}

// Origin says how sure it is that the program needs a package.
type Origin int

const (
	// Declared is a dependency, or an entry of a manifest.
	Declared Origin = iota
	// Inferred is an import. It is skipped if no such package exists.
	Inferred
	// Guessed is a library's optional need. It is also skipped if policy forbids it.
	Guessed
)

// String gives the spec as its ecosystem writes it.
func (s Spec) String() string {
	text := s.Name
	if len(s.Extras) > 0 {
		text += "[" + strings.Join(s.Extras, ",") + "]"
	}
	if s.Version != "" && !s.Kind.Operators {
		text += "@"
	}
	text += s.Version + s.Path
	if s.Marker != "" {
		text += "; " + s.Marker
	}
	return text
}

// ID tells a package from those of other kinds in its environment.
func (s Spec) ID() string {
	if s.Kind.Prefixed {
		return s.Kind.Name + ":" + s.Name
	}
	return s.Name
}

// Hashed says that the spec limits which files may be installed.
func (s Spec) Hashed() bool { return len(s.Hashes) > 0 }

// Same says that two specs ask for the same thing, whatever their origins.
func (s Spec) Same(other Spec) bool {
	return s.Kind == other.Kind && s.String() == other.String() && slices.Equal(s.Hashes, other.Hashes)
}

// isInside says that the spec is for a part of the named package.
func (s Spec) isInside(name string) bool { return s.Kind.Nested && strings.HasPrefix(s.Name, name+"/") }

// ExactVersion gives the one version that the spec allows, if it allows just one.
func (s Spec) ExactVersion() string {
	if !s.Kind.Operators {
		if numbers, _ := parseRelease(s.Version); len(numbers) == 3 {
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

// ParseSpec reads a declared dependency.
func ParseSpec(parser Parser, text string) (Spec, error) {
	text = trimSpec(text)
	if len(text) > MaxSpecLength {
		return Spec{}, BadSpec("a dependency may have at most %d characters", MaxSpecLength)
	}
	s, example, ok := parser.Parse(text)
	// A dash after a space starts an option, as in a requirements file, unless it is in a range such as "1 - 2".
	hasOption := strings.Contains(strings.ReplaceAll(s.Version, " - ", ""), " -") || strings.Contains(s.Marker, " -")
	if !ok || hasOption {
		return Spec{}, BadSpec("dependency %q must be a name with an optional version, such as %s; "+
			"options, paths and URLs are refused", text, example)
	}
	return s, nil
}

func trimSpec(text string) string { return strings.Trim(text, " \t\r\n") }

// ParseSpecs reads a list of dependencies.
func ParseSpecs(parser Parser, texts []string) (specs []Spec, err error) {
	if len(texts) > MaxSpecs {
		return nil, TooManySpecs()
	}
	for _, text := range texts {
		s, err := ParseSpec(parser, text)
		if err != nil {
			return nil, err
		}
		specs = append(specs, s)
	}
	return specs, nil
}

// decodeSpecs reads specs that were stored as JSON.
func (m *Manager) decodeSpecs(data []byte) (specs []Spec, err error) {
	var stored []struct {
		Spec
		Kind string
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	for _, s := range stored {
		if s.Spec.Kind = m.kindNamed(s.Kind); s.Spec.Kind == nil {
			return nil, fmt.Errorf("the cache names an unknown kind of package, %q", s.Kind)
		}
		specs = append(specs, s.Spec)
	}
	return specs, nil
}

func (m *Manager) kindNamed(name string) *Kind {
	for _, e := range m.options.Ecosystems {
		for _, kind := range e.Kinds() {
			if kind.Name == name {
				return kind
			}
		}
	}
	return nil
}

// Pieces of regular expressions that several ecosystems' grammars share.
const (
	// WordPattern is a name that begins and ends with a letter or a digit.
	WordPattern = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`
	// ExtrasPattern is an optional "[a, b]". Its one group is for SplitList.
	ExtrasPattern = `(?:\[ *(` + WordPattern + `(?: *, *` + WordPattern + `)*)? *\])?`
)

var archivePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.[a-z0-9]+)$`)
})

// IsArchive says that an installer could take a name or a version for a file's.
func IsArchive(text string) bool { return archivePattern().MatchString(text) }

// SplitList gives the distinct items between commas and spaces, in order.
func SplitList(text string) []string {
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	if len(items) == 0 {
		return nil
	}
	slices.Sort(items)
	return slices.Compact(items)
}

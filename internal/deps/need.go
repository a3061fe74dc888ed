package deps

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// maxSpecs bounds the packages that one call names and imports.
const maxSpecs = 1000

// A Need is all that one call says about packages.
type Need struct {
	Runtime *language.Runtime
	// Program's files may hold a requirements.txt, package.json, go.mod or Cargo.toml.
	Program *language.Program
	// Declared are the request's dependencies.
	Declared []string
	// Imports are Python's dotted module names or JavaScript's specifiers, without
	// standard and local ones. Go's are found here.
	Imports []string
	// Script is the TOML of a PEP 723 block.
	Script string
	// Pin is a session's environment so far. The result holds all of it, at the same versions.
	Pin *Environment
	// Earlier are the settings of a session's earlier calls, which hold until a file replaces them.
	Earlier Project
}

// Check refuses dependencies that are malformed, before any work is done for a request.
func Check(l *language.Language, dependencies []string) error {
	if l.Packages == "" && len(dependencies) > 0 {
		return badSpec("Sandpit installs no packages for %s; leave out dependencies and pass the library's source in files", l.Name)
	}
	_, err := parseSpecs(l.Packages, dependencies)
	return err
}

// Declares says whether a call needs Resolve even if its program imports nothing new.
func Declares(need Need) bool {
	specs, err := need.specs()
	// A session must hear of new settings even in a call that installs nothing.
	need.Earlier = Project{}
	return err != nil || len(specs) > 0 || !need.Project().empty()
}

func parseSpecs(kind string, texts []string) (specs []spec, err error) {
	if len(texts) > maxSpecs {
		return nil, errTooMany()
	}
	for _, text := range texts {
		s, err := parseSpec(kind, text)
		if err != nil {
			return nil, err
		}
		specs = append(specs, s)
	}
	return specs, nil
}

func errTooMany() error { return badSpec("a program may name at most %d packages", maxSpecs) }

func (n Need) files() []sandbox.File {
	if n.Program == nil {
		return nil
	}
	return n.Program.Files
}

// specs gathers what the call wants. Dependencies override the project's files,
// and both override what is inferred.
func (n Need) specs() ([]spec, error) {
	kind := n.Runtime.Language.Packages
	specs, err := parseSpecs(kind, n.Declared)
	if err != nil {
		return nil, err
	}
	listed, err := n.listed(kind)
	if err != nil {
		return nil, err
	}
	if len(listed)+len(n.Imports) > 20*maxSpecs {
		return nil, errTooMany()
	}
	specs = overlay(specs, listed)
	switch kind {
	case kindPyPI:
		specs = overlay(specs, pythonImports(n.Imports, specs))
		specs = overlay(specs, optionalNeeds(specs, n.Pin, n.files()))
	case kindNPM, kindDeno:
		for _, text := range n.Imports {
			s, ok := parseSpecifier(text)
			if s.Kind == kindNPM {
				// npm packages are installed whole.
				s.Path = ""
			}
			if ok && kind == kindDeno {
				specs = append(specs, s)
			} else if ok && s.Kind == kindNPM {
				specs = overlay(specs, []spec{s})
			}
		}
	}
	if specs = canonical(specs); len(specs) > maxSpecs {
		return nil, errTooMany()
	}
	return specs, nil
}

// overlay adds the weak specs whose packages no strong one names. To name a package again does not lose its hashes.
func overlay(strong, weak []spec) []spec {
	all := slices.Clip(strong)
	for _, s := range weak {
		overrides := func(other spec) bool {
			agrees := s.hashed() && (other.Version == "" || satisfies(s.Kind, s.exactVersion(), other.Version) || other.Version == s.Version)
			return other.Kind == s.Kind && other.Name == s.Name && !agrees
		}
		if !slices.ContainsFunc(strong, overrides) {
			all = append(all, s)
		}
	}
	return all
}

// canonical sorts specs and keeps the surest of those that are alike.
func canonical(specs []spec) []spec {
	slices.SortFunc(specs, func(a, b spec) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.String(), b.String()), slices.Compare(a.Hashes, b.Hashes),
			cmp.Compare(a.Origin, b.Origin))
	})
	return slices.CompactFunc(specs, spec.same)
}

func (s spec) same(other spec) bool {
	return s.Kind == other.Kind && s.String() == other.String() && slices.Equal(s.Hashes, other.Hashes)
}

// permitted applies the operator's lists.
func (m *Manager) permitted(specs []spec) (kept []spec, err error) {
	for _, s := range specs {
		if s.Kind == kindURL {
			u, _ := url.Parse(s.Name)
			if u.User != nil {
				return nil, badSpec("an import from %s holds credentials, which other programs could read in the cache; the operator can set DENO_AUTH_TOKENS", u.Host)
			}
			if !registry.Listed(m.options.ImportHosts, u) {
				return nil, badSpec("modules may not be imported from %s; use an npm: or jsr: import, or have the operator add --import-host %s", u.Host, hostAndPort(u))
			}
		}
		if m.options.Allow == nil || slices.ContainsFunc(m.options.Allow, s.matches) {
			kept = append(kept, s)
		} else if s.Origin != guessed {
			return nil, badSpec("the package %s is not among those that this server allows (%s)", s.id(), cmp.Or(brief(m.options.Allow), "none"))
		}
	}
	return kept, nil
}

func hostAndPort(u *url.URL) string {
	if u.Scheme == "http" && u.Port() == "" {
		return u.Host + ":80"
	}
	return u.Host
}

// matches reads one entry of the allow-list.
func (s spec) matches(entry string) bool {
	entry = strings.TrimPrefix(entry, s.Kind+":")
	stem, wild := strings.CutSuffix(entry, "*")
	if s.Kind == kindPyPI {
		stem, s.Name = headless(registry.ProjectName(stem)), headless(s.Name)
	}
	return s.Name == stem || wild && strings.HasPrefix(s.Name, stem) || s.Kind == kindGo && strings.HasPrefix(s.Name, stem+"/")
}

// brief lists items for a one-line message.
func brief[T any](items []T) string {
	const most = 8
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > most {
		words = append(words, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(words, ", ")
}

package registry

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

// The ecosystems that have settings.
const (
	ForPython = "pypi"
	ForNPM    = "npm"
	ForDeno   = "deno"
	ForGo     = "go"
	ForCargo  = "cargo"
)

// Settings say where one ecosystem's packages come from, and which versions may be chosen.
type Settings struct {
	// Key changes with the indexes and with the rules that choose versions, but not with credentials or proxies.
	Key string
	// IndexKey changes with the operator's indexes alone.
	IndexKey string

	// operator is nil unless these have a request's own added.
	operator  *Settings
	ecosystem string
	// main are npm's for Deno, whose own are jsr.
	main, jsr settings
}

// A Project holds the text of those of a request's files that have package settings.
type Project struct {
	// Script is the TOML of a script block.
	Script, UV, PyProject, Pipfile string
	// Requirements are the options and constraints in requirements.txt and the files that it includes.
	Requirements []Requirement
	Npmrc, Deno  string
	Cargo        string
	PackageJSON  string
	// Members are the names of the JavaScript packages in the request's folders.
	Members []string
	// AddsCrates says that crates are named outside a Cargo.toml.
	AddsCrates bool
}

// Empty says that the project has no settings.
func (p Project) Empty() bool {
	return len(p.Requirements) == 0 && p.Script+p.UV+p.PyProject+p.Pipfile+p.Npmrc+p.Deno+p.Cargo+p.PackageJSON == "" && !p.AddsCrates
}

// A Reader reads the operator's settings: variables, and the user's, the system's and the toolchain's files.
// It parses them again only when one has changed. It is safe for concurrent use.
type Reader struct {
	// Writable says whether programs can change a file.
	Writable func(file string) bool

	readings sync.Map
}

type reading struct {
	*Settings
	host
	environ []string
}

// Read gives an ecosystem's settings as they are now. root is the toolchain's folder, if it has one.
func (r *Reader) Read(ecosystem, root string) (*Settings, error) {
	key, environ := [2]string{ecosystem, root}, os.Environ()
	if last, ok := r.readings.Load(key); ok {
		if last := last.(*reading); slices.Equal(last.environ, environ) && last.unchanged() {
			return last.Settings, nil
		}
	}
	s, h := &Settings{ecosystem: ecosystem}, host{root: root, writable: r.Writable}
	read := map[string]func(*host) (settings, error){
		ForPython: pypiSettings, ForNPM: npmSettings, ForDeno: npmSettings, ForGo: goSettings, ForCargo: cargoSettings,
	}[ecosystem]
	var err error
	if s.main, err = read(&h); err == nil && ecosystem == ForDeno {
		s.jsr, err = denoSettings(&h)
	}
	if err != nil {
		return nil, err
	}
	s.Key, s.IndexKey = s.key(), digest(s.main.places(), s.jsr.places())
	r.readings.Store(key, &reading{s, h, environ})
	return s, nil
}

// With adds a request's own settings. They may choose among the operator's indexes, and may tighten
// the operator's rules but not loosen them. Its error is the request's fault.
func (s *Settings) With(project Project) (*Settings, error) {
	if project.Empty() {
		return s, nil
	}
	own := *s
	own.operator = s
	var err error
	switch s.ecosystem {
	case ForPython:
		err = own.main.addPythonProject(project)
	case ForNPM:
		err = own.main.addNodeProject(project)
	case ForDeno:
		err = own.main.addDenoProject(project)
	case ForCargo:
		err = own.main.addCargoProject(project)
	}
	own.Key = own.key()
	return &own, err
}

// OperatorKey is the Key without the request's own settings.
func (s *Settings) OperatorKey() string { return cmp.Or(s.operator, s).Key }

// SameAsOperators says that the request's own settings have no bearing on any of these packages.
func (s *Settings) SameAsOperators(packages iter.Seq[string]) bool {
	own, operator := *s, &cmp.Or(s.operator, s).main
	m := &own.main
	added := m.python.Requirements[len(operator.python.Requirements):]
	for name := range packages {
		_, pinned := m.pinned[name]
		mentions := func(line Requirement) bool { return strings.HasPrefix(ProjectName(line.Text), name) }
		if pinned || m.whyBarred(strings.TrimPrefix(name, "jsr:")) != "" || strings.Contains(m.overrides, `"`+name) || slices.ContainsFunc(added, mentions) {
			return false
		}
	}
	m.barred, m.pinned, m.overrides, m.python.Requirements = operator.barred, operator.pinned, operator.overrides, operator.python.Requirements
	return own.key() == s.OperatorKey()
}

// Python gives the rules that are left to uv.
func (s *Settings) Python() PythonRules { return s.main.python }

// Barred gives the reason that a package cannot come from an index, if there is one.
func (s *Settings) Barred(name string) string { return s.main.whyBarred(name) }

func (s *Settings) key() string {
	m := &s.main
	return digest(m.places(), s.jsr.places(), m.barred, m.ages, m.tag, m.replacedHost, m.overrides, m.goEnv, m.python.key())
}

// places describes the indexes in use.
func (s *settings) places() (lines []string) {
	add := func(role string, i index) {
		lines = append(lines, fmt.Sprint(role, " ", i.address(), " ", i.ranked, i.absentOn, i.optional))
	}
	for _, i := range s.sources {
		add("index", i)
	}
	for _, i := range s.links {
		add("links", i)
	}
	for _, named := range []map[string]index{s.scopes, s.pinned} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			add(name, named[name])
		}
	}
	return lines
}

func digest(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))[:20]
}

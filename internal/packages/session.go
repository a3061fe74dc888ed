package packages

import (
	"slices"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Session is what a session's calls have installed and said about indexes. Its
// later calls keep to those versions. The zero value has nothing; it serves one call at a time.
type Session struct {
	// pins holds the newest environment for each value of a language's "packages".
	pins map[string]*Environment
	// shared is the newest that has a site (see Environment.SetSite).
	shared *Environment
	// held are all that a driver may still read.
	held    []*Environment
	project Project
}

// Shared returns the environment whose PythonSite all of the session's languages see, or nil.
func (s *Session) Shared() *Environment { return s.shared }

// Release lets the cache evict the session's environments.
func (s *Session) Release() {
	for _, e := range s.held {
		e.Release()
	}
}

// pin gives what a call in a language must keep to: its last environment, and the shared
// site if one of the language's ecosystems installs there. It holds nothing in the cache.
func (s *Session) pin(l *toolchain.Language, ecosystems []Ecosystem) *Environment {
	own := s.pins[l.Packages]
	if s.shared == nil || !slices.ContainsFunc(ecosystems, s.shared.sitePart.isOf) {
		return own
	}
	site := s.shared.sitePart
	pin := &Environment{Packages: site.Packages, parts: []*Part{site}}
	if own != nil {
		pin.parts = append(pin.parts, own.parts...)
	}
	return pin
}

// take takes over the environment that a need was resolved to, which may be nil.
func (s *Session) take(need Need, e *Environment) {
	s.project = need.project
	if e == nil {
		return
	}
	name := need.Runtime.Language.Packages
	if old := s.pins[name]; e.Key != "" && (old == nil || old.Key != e.Key) {
		put(&s.pins, name, e)
		s.held = append(s.held, e)
	} else if old != e {
		e.Release()
	}
	if e.site != "" {
		s.shared = s.pins[name]
	}
}

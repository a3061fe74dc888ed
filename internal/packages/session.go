package packages

// A Session is what a session's calls have installed and said about indexes. Its
// later calls keep to those versions. The zero value has nothing; it serves one call at a time.
type Session struct {
	// pins holds the newest part of each ecosystem. All of the session's languages share the foreign ones.
	pins map[pinName]*Part
	// shared is the newest that has a site (see Environment.SetSite).
	shared *Environment
	// held are all that a driver may still read.
	held    []*Environment
	project Project
}

type pinName struct {
	ecosystem string
	foreign   bool
}

// Shared returns the environment whose PythonSite all of the session's languages see, or nil.
func (s *Session) Shared() *Environment { return s.shared }

// Release lets the cache evict the session's environments.
func (s *Session) Release() {
	for _, e := range s.held {
		e.Release()
	}
}

// pin gives what a call must keep to of an ecosystem, or nil. Both s and e may be nil.
func (s *Session) pin(e Ecosystem, foreign bool) *Part {
	switch {
	case s == nil || e == nil:
		return nil
	case s.shared != nil && s.shared.sitePart.isOf(e):
		return s.shared.sitePart
	}
	return s.pins[pinName{e.Name(), foreign}]
}

// usesForeign says that an earlier call had an ecosystem's packages as foreign ones. s may be nil.
func (s *Session) usesForeign(e Ecosystem) bool {
	return s != nil && s.pins[pinName{e.Name(), true}] != nil
}

// take takes over the environment that a need was resolved to, which may be nil.
func (s *Session) take(need Need, e *Environment) {
	s.project = need.project
	if e == nil {
		return
	}
	isNew := false
	for _, p := range e.parts {
		name := pinName{p.ecosystem.Name(), p.foreign}
		if old := s.pins[name]; p.entry != nil && (old == nil || old.Environment != p.Environment) {
			put(&s.pins, name, p)
			isNew = true
		}
	}
	if e.site != "" {
		s.shared = e
	}
	if isNew {
		s.held = append(s.held, e)
	} else {
		// An earlier environment holds the same folders.
		e.Release()
	}
}

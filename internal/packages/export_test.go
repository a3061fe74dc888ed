package packages

// Wanted gives the specs of a call whose session already has the given packages, if any.
func (m *Manager) Wanted(need Need, session map[string]string) ([]Spec, error) {
	need = m.recall(need)
	if session != nil {
		need.pin = &Part{Contents: Contents{Packages: session}}
	}
	return m.wanted(need)
}

// Parse reads one dependency of a language whose "packages" is name.
func (m *Manager) Parse(name, text string) (Spec, error) {
	return ParseSpec(m.sources[name], text)
}

// Satisfies is satisfies for the kind with a name.
func (m *Manager) Satisfies(kind, version, want string) bool {
	return m.kindNamed(kind).satisfies(version, want)
}

package packages

import (
	"maps"
	"slices"
)

// Labels lists every package in the environment, new or cached, as Installed would. It may be called on nil.
func (e *Environment) Labels() (labels []string) {
	if e == nil {
		return nil
	}
	for _, p := range e.parts {
		for name, version := range p.Packages {
			labels = append(labels, p.ecosystem.Kinds()[0].label(name, version))
		}
	}
	return labels
}

// Fetched lists all the packages whose files the program was given, where a Report has only the first. It may be called on nil.
func (v *Visit) Fetched() []string {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.fetched))
}

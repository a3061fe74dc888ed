package packages

import (
	"path/filepath"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// Jars gives the host's paths of the environment's jars, in the order of a class path. It may be called on nil.
func (e *Environment) Jars() (paths []string) {
	if e == nil {
		return nil
	}
	for _, p := range e.parts {
		for _, name := range p.Jars {
			paths = append(paths, filepath.Join(p.Dir(), name))
		}
	}
	return paths
}

// Link gives the program with the environment's jars on its class path. It may be called on nil.
func (e *Environment) Link(rt *toolchain.Runtime, p *toolchain.Program) *toolchain.Program {
	jars := e.Jars()
	if jars == nil {
		return p
	}
	linked := *p
	for _, jar := range jars {
		linked.Jars = append(linked.Jars, rt.Backend.Path(jar))
	}
	return &linked
}

// Package cargo installs Rust's crates, with Cargo. It compiles them once, so that a program's build is one rustc command.
package cargo

import (
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is Rust's.
type Ecosystem struct{}

var _ interface {
	packages.Ecosystem
	packages.Importer
	packages.LateImporter
	packages.Planner
	packages.ProjectReader
	packages.VariableReader
} = Ecosystem{}

// Kind is a crate.
var Kind = &packages.Kind{Name: "cargo", ImpliedOperator: "^", Meets: meets, Normalize: normalize}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }

func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	e.Args = append(e.Args, "-L", "dependency="+p.Path(rt, "deps"))
	for _, name := range slices.Sorted(maps.Keys(p.Libraries)) {
		e.Args = append(e.Args, "--extern", name+"="+p.Path(rt, "deps", p.Libraries[name]))
	}
	return nil
}

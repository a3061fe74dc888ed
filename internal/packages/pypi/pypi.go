// Package pypi installs Python's packages, with uv.
//
// Each wheel is checked and installed once, alone (wheel.go), and an environment is made of hard
// links to them (install.go). No wheel can touch another's files, so any set may reuse any of them.
// A release with no wheel is first built (build.go), while versions are chosen (resolve.go).
package pypi

import (
	"path/filepath"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is Python's.
type Ecosystem struct{}

var _ interface {
	packages.ShellEcosystem
	packages.Importer
	packages.Planner
	packages.ProjectReader
	packages.VariableReader
	packages.Suggester
	packages.Warner
	packages.Defaulter
} = Ecosystem{}

// Kind is a Python project.
var Kind = &packages.Kind{Name: "pypi", Operators: true, Normalize: projectToInstall}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }
func (Ecosystem) Language() string        { return "python" }

func (Ecosystem) Defaults() []string {
	return strings.Fields(`requests pandas numpy matplotlib scikit-learn pytest pydantic fastapi uvicorn sqlalchemy
		opencv-python python-docx`)
}

// Expose sets no variable: a sandbox's virtual environment links to the site.
func (Ecosystem) Expose(e *packages.Environment, _ *toolchain.Runtime, p *packages.Part) error {
	e.SetSite(p, filepath.Join(p.Dir(), "site"))
	return nil
}

func (Ecosystem) ServesShell() {}

// Package npm installs Node's packages, with npm.
//
// Deno's ecosystem takes npm's packages too, and uses what is exported here.
package npm

import (
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// Ecosystem is Node's.
type Ecosystem struct{}

var _ interface {
	packages.ShellEcosystem
	packages.ForeignExposer
	packages.Importer
	packages.ProjectReader
	packages.VariableReader
	packages.Defaulter
	packages.Warner
} = Ecosystem{}

// Kind is a package of an npm registry.
var Kind = &packages.Kind{Name: "npm", Numerous: true}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }
func (Ecosystem) Language() string        { return "javascript" }

func (Ecosystem) Defaults() []string {
	return strings.Fields("lodash axios moment uuid express react react-dom typescript jest webpack")
}

func (Ecosystem) ServesShell() {}

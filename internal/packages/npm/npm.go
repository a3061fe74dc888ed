// Package npm installs Node's packages, with npm. It runs no install scripts.
//
// Deno's ecosystem takes npm's packages too, and uses what is exported here.
package npm

import (
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is Node's.
type Ecosystem struct{}

var _ interface {
	packages.ShellEcosystem
	packages.Importer
	packages.ProjectReader
	packages.VariableReader
	packages.Defaulter
} = Ecosystem{}

// Kind is a package of an npm registry.
var Kind = &packages.Kind{Name: "npm", Numerous: true}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }
func (Ecosystem) Language() string        { return "javascript" }

func (Ecosystem) Defaults() []string {
	return strings.Fields("lodash axios moment uuid express react react-dom typescript jest webpack")
}

func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	e.Env = append(e.Env, "NODE_PATH="+p.Path(rt, "node_modules"))
	e.Bin = append(e.Bin, p.Path(rt, "node_modules", ".bin"))
	return nil
}

// ExposeToShell loads a hook that does for import what the driver does in a Node of Sandpit's
// own. The prefix makes the packages global ones, which npx runs offline.
func (Ecosystem) ExposeToShell(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) {
	e.Env = append(e.Env, "NODE_OPTIONS=--require "+strconv.Quote(p.Path(rt, importHookFile)), "npm_config_prefix="+p.Path(rt))
}

// Package gomod installs Go's modules, with the go command, from module proxies alone.
package gomod

import (
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is Go's.
type Ecosystem struct{}

var _ interface {
	packages.Ecosystem
	packages.Planner
	packages.VariableReader
} = Ecosystem{}

// Kind is a module, or an import path inside one.
var Kind = &packages.Kind{Name: "go", Nested: true, Essential: true, Meets: meets}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }

// Plan finds the program's imports itself, and fits the result to the request's own go.mod.
func (Ecosystem) Plan(plan *packages.Plan, specs []packages.Spec) (err error) {
	need, e := plan.Need, plan.Environment
	if vendors(need) {
		return nil
	}
	if e.Imports, err = readImports(plan); err != nil {
		return err
	}
	for _, path := range e.Imports {
		specs = append(specs, packages.Spec{Kind: Kind, Name: path, Origin: packages.Inferred})
	}
	for _, local := range workspaceModules(need) {
		e.Imports = slices.DeleteFunc(e.Imports, func(path string) bool { return inModule(path, local) })
		specs = slices.DeleteFunc(specs, func(s packages.Spec) bool { return inModule(s.Name, local) })
	}
	if err := plan.Add(specs); err != nil || e.Key == "" {
		return err
	}
	if err := checkChoices(need, e); err != nil {
		return err
	}
	// The program imports its own packages by the path in its own go.mod.
	own, err := readGoMod(need)
	if own != nil && own.Module != nil {
		goMod, ownLine := &e.Files[0], "module "+modfile.AutoQuote(own.Module.Mod.Path)+"\n"
		goMod.Data = []byte(strings.Replace(string(goMod.Data), moduleLine, ownLine, 1))
	}
	return err
}

func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) (err error) {
	e.Env = append(e.Env, "GOMODCACHE="+p.Path(rt, "modules"), "GOPROXY=off", "GOSUMDB=off")
	e.Files, err = packages.ReadFiles(p.Dir(), "go.mod", "go.sum")
	return err
}

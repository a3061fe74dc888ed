// Package venv gives a sandbox's Python and Node the run's packages in place of the host's.
//
// Python gets a virtual environment in the sandbox's private folder:
//
//	venv/pyvenv.cfg
//	venv/bin/                              python, pip and the packages' commands
//	venv/lib/python3.N/site-packages/      what pip installs, and a .pth file that adds the next two
//	venv/site-packages                     a link to the run's packages in the cache
//	venv/lib/pip                           a link to the interpreter's pip
//
// It is made before the request comes and needs nothing of the cache. Packages
// only add the link and their commands, so a started interpreter can take them up.
package venv

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Plan describes the environment of a toolchain's sandboxes.
type Plan struct {
	Interpreters toolchain.Interpreters
	Python       *toolchain.Python
	// HostPackages shows the interpreters' own packages after the run's.
	HostPackages bool
}

// NewPlan plans the environment of rt's sandboxes. What an image holds, the operator chose for programs.
func NewPlan(
	ctx context.Context, finder *toolchain.Finder, rt *toolchain.Runtime, hidden []string, hostPackages bool,
) (Plan, error) {
	python, err := finder.Python(ctx, rt, hidden)
	return Plan{Interpreters: rt.Interpreters, Python: python, HostPackages: hostPackages || rt.Image != ""}, err
}

// A Venv is a Plan that has been put in a sandbox.
type Venv struct {
	Plan
	box *sandbox.Box
	// site is the host's folder of the packages that it shows.
	site string
	// linked is the Root of the packages.Links that it shows.
	linked string
}

// Create puts the environment in box, without waiting to hear of it.
func (p Plan) Create(box *sandbox.Box) (*Venv, error) {
	v := &Venv{Plan: p, box: box}
	return v, box.Put(v.dir(), slices.Concat(v.pythonFiles(), v.nodeFiles()))
}

// Serves says whether rt's programs can use the environment. Their packages need the Python that they were installed for.
func (v *Venv) Serves(rt *toolchain.Runtime) bool {
	return !rt.Language.InstallsPython() || v.Interpreters.PythonID == rt.PythonID
}

func (v *Venv) dir(names ...string) string {
	return path.Join(v.box.Dirs.Private, "venv", path.Join(names...))
}

// Prefix gives the environment's folder, whose "bin" is on the PATH of programs that use its Python. With no Python it is "".
func (v *Venv) Prefix() string {
	if !v.hasPython() {
		return ""
	}
	return v.dir()
}

// Activate has a command of tc's use the environment. The command's own variables must all be there.
func (v *Venv) Activate(tc *toolchain.Toolchain, command sandbox.Command) sandbox.Command {
	if v.hasPython() && command.Args[0] == tc.Python {
		command.Args = slices.Concat([]string{v.dir("bin/python3")}, command.Args[1:])
	}
	command.Env = v.Env(tc, command.Env)
	return command
}

// Env is the variables that Activate makes of env.
func (v *Venv) Env(tc *toolchain.Toolchain, env []string) []string {
	if v.hasPython() && tc.Python != "" {
		env = v.pythonEnv(tc, env)
	}
	return slices.Concat(env, v.nodeEnv(env))
}

// lookup returns the value that env gives a variable, or "".
func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// join returns NAME=VALUE for a variable that is a list, leaving out empty items.
func join(name, separator string, items ...string) string {
	items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
	return name + "=" + strings.Join(items, separator)
}

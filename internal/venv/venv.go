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
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A Plan describes the environment of a toolchain's sandboxes.
type Plan struct {
	Interpreters language.Interpreters
	Python       *language.Python
	// HostPackages shows the interpreters' own packages after the run's.
	HostPackages bool
}

// A Venv is a Plan that has been put in a sandbox.
type Venv struct {
	Plan
	box *sandbox.Box
	// site is the host's folder of the packages that it shows.
	site string
}

// Create puts the environment in box, without waiting to hear of it.
func (p Plan) Create(box *sandbox.Box) (*Venv, error) {
	v := &Venv{Plan: p, box: box}
	return v, box.Put(v.dir(), slices.Concat(v.pythonFiles(), v.nodeFiles()))
}

func (v *Venv) dir(names ...string) string {
	return path.Join(v.box.Dirs.Private, "venv", path.Join(names...))
}

// Activate has a command of tc's use the environment. The command's own variables must all be there.
func (v *Venv) Activate(tc *language.Toolchain, command sandbox.Command) sandbox.Command {
	if v.hasPython() && command.Args[0] == tc.Python {
		command.Args = slices.Concat([]string{v.dir("bin/python3")}, command.Args[1:])
	}
	command.Env = v.Env(tc, command.Env)
	return command
}

// Env is the variables that Activate makes of env.
func (v *Venv) Env(tc *language.Toolchain, env []string) []string {
	if v.hasPython() && tc.Python != "" {
		env = v.pythonEnv(tc, env)
	}
	return slices.Concat(env, v.nodeEnv(env))
}

// Lookup returns the value that env gives a variable, or "".
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// Join returns NAME=VALUE for a variable that is a list, leaving out empty items.
func Join(name, separator string, items ...string) string {
	items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
	return name + "=" + strings.Join(items, separator)
}

package sandpit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/venv"
)

// planVenv plans the environment of rt's sandboxes. What an image holds, the operator chose for programs.
func (r *Runner) planVenv(ctx context.Context, rt *language.Runtime) (venv.Plan, error) {
	python, err := r.finder.Python(ctx, rt, r.hidden)
	return venv.Plan{Interpreters: rt.Interpreters, Python: python, HostPackages: r.policy.HostPackages || rt.Image != ""}, err
}

// addVenv gives s the environment of rt, unless it has one with the same Python.
func (r *Runner) addVenv(ctx context.Context, s *ready, rt *language.Runtime) error {
	if s.venv != nil && s.venv.Interpreters.PythonID == rt.PythonID {
		return nil
	}
	plan, err := r.planVenv(ctx, rt)
	if err == nil {
		s.venv, err = plan.Create(s.box)
	}
	return err
}

// addSessionVenv makes one environment serve all of a session's cells: that of Bash, which has every toolchain.
func (r *Runner) addSessionVenv(ctx context.Context, s *ready, rt *language.Runtime) error {
	if bash, err := r.table.Lookup("bash"); err == nil && s.venv == nil && rt.Image == "" {
		if all, err := r.toolchain(ctx, rt.Backend, bash); err == nil {
			if err := r.addVenv(ctx, s, &language.Runtime{Toolchain: all, Backend: rt.Backend}); err != nil {
				return err
			}
		}
	}
	if kind := rt.Language.Packages; s.venv == nil || kind == "pypi" || kind == "mixed" {
		return r.addVenv(ctx, s, rt)
	}
	return nil
}

// showPackages gives the sandbox what it needs, besides variables, to use the job's packages.
func (x *execution) showPackages() error {
	if x.packages == nil {
		return nil
	}
	s := x.sandbox
	return cmp.Or(s.venv.Show(x.runtime.Backend, x.packages.PythonSite()), s.box.Put(s.box.Dirs.Home, x.packages.Home))
}

// withoutHostModules leaves out the JavaScript imports that --host-packages provides. Python's driver does the same.
func (r *Runner) withoutHostModules(rt *language.Runtime, imports []string) []string {
	if !r.policy.HostPackages || rt.Language.Packages != "npm" {
		return imports
	}
	return deps.Absent(imports, rt.NodeGlobal)
}

func (r *Runner) driverEnv(x *execution) []string {
	if x.packages == nil {
		return nil
	}
	return packageEnv(x.sandbox.venv.Env(x.runtime.Toolchain, slices.Concat(x.runtime.Env, r.env)), x.packages)
}

// packageEnv returns the variables that show packages to a program that would otherwise have base.
func packageEnv(base []string, packages *deps.Environment) (env []string) {
	if packages == nil {
		return nil
	}
	for _, entry := range packages.Env {
		name, value, _ := strings.Cut(entry, "=")
		switch name {
		case "NODE_PATH":
			entry = venv.Join(name, ":", value, venv.Lookup(base, name))
		case "NODE_OPTIONS":
			entry = venv.Join(name, " ", value, venv.Lookup(base, name))
		}
		env = append(env, entry)
	}
	if len(packages.Bin) == 0 {
		return env
	}
	return append(env, venv.Join("PATH", ":", strings.Join(packages.Bin, ":"), cmp.Or(venv.Lookup(base, "PATH"), venv.DefaultPath)))
}

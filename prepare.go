package sandpit

import (
	"context"
	"errors"

	"github.com/sandpit/sandpit/internal/build"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/script"
	"github.com/sandpit/sandpit/internal/tier"
)

// prepare does all that comes before a run: it chooses the tier, analyses
// JavaScript, installs and builds. None of that counts as run time.
func (r *Runner) prepare(ctx context.Context, j *job, t *turn) (err error) {
	if j.runtime, err = r.runtimeInTurn(ctx, t, j.language); err != nil {
		return err
	}
	var imports []string
	if driver.IsJavaScript(j.language.Driver) {
		if err := r.analyze(ctx, j, t); err != nil {
			return err
		}
		imports = r.withoutHostModules(j.runtime, j.script.Imports)
	}
	if j.session != nil {
		if err := j.session.admits(j.runtime); err != nil {
			return err
		}
	}
	if !driver.ReportsImports(j.language.Driver) {
		if err := t.yieldDuring(ctx, func() error { return r.install(ctx, j, imports, "") }, nil); err != nil {
			return err
		}
	}
	if j.language.Compiled() {
		j.product, err = r.builder.Build(ctx, build.Job{Runtime: j.runtime, Program: j.program, Packages: j.packages})
	}
	return err
}

// analyze prepares JavaScript or TypeScript, and moves the job to Deno if it needs that.
func (r *Runner) analyze(ctx context.Context, j *job, t *turn) (err error) {
	j.script, err = r.scripts.Prepare(ctx, j.runtime, j.program, script.Options{
		Session: j.session != nil, Params: j.request.Params != nil, Dialect: j.options.Dialect,
		Deno: j.session != nil && j.session.onDeno(),
	})
	if err != nil || !j.script.Deno || j.language.Driver == driver.Deno {
		return err
	}
	deno, err := r.table.Lookup("deno")
	if err != nil {
		return err
	}
	rt, err := r.runtimeInTurn(ctx, t, deno)
	if err != nil {
		return err
	}
	if rt.Backend.Name() == tier.None && j.runtime.Backend.Name() != tier.None {
		// Otherwise the code could choose to leave its language's sandbox.
		return refuse(ErrInvalid, "this code needs Deno, which runs unconfined here; pass language deno to run it so")
	}
	j.runtime = rt
	return nil
}

// runtimeInTurn is runtimeOrFetch for a call that holds a slot, which it yields while an image or Deno is fetched.
func (r *Runner) runtimeInTurn(ctx context.Context, t *turn, l *language.Language) (rt *language.Runtime, err error) {
	err = t.yieldDuring(ctx, func() (err error) {
		rt, err = r.runtimeOrFetch(ctx, l)
		return err
	}, nil)
	return rt, err
}

// runtimeOrFetch is runtime, and gets Deno where the host lacks it.
func (r *Runner) runtimeOrFetch(ctx context.Context, l *language.Language) (*language.Runtime, error) {
	if l.Driver != driver.Deno {
		return r.runtime(ctx, l)
	}
	backend := r.firstBackend(ctx, l)
	if backend == nil || backend.Name() == tier.Container {
		return r.runtime(ctx, l)
	}
	toolchain, err := r.toolchain(ctx, backend, l)
	if errors.As(err, new(*language.MissingError)) {
		var path string
		if path, err = r.packages.Deno(ctx, backend); err == nil {
			toolchain, err = r.finder.Fetched(l, path)
		}
	}
	if err != nil {
		return nil, err
	}
	return &language.Runtime{Toolchain: toolchain, Backend: backend}, nil
}

func (j *job) need() deps.Need {
	need := deps.Need{Runtime: j.runtime, Program: j.program, Declared: j.request.Dependencies}
	if j.session != nil {
		kind := j.runtime.Language.Packages
		need.Pin = j.session.pins[kind].WithPython(kind, j.session.python)
		need.Earlier = j.session.project
	}
	return need
}

// install sets the job's packages. Test cases share the first answer.
func (r *Runner) install(ctx context.Context, j *job, imports []string, script string) error {
	j.installing.Lock()
	defer j.installing.Unlock()
	if !j.resolved {
		need := j.need()
		need.Imports, need.Script = imports, script
		j.packages, j.installErr = r.packages.Resolve(ctx, need)
		j.resolved = true
		if j.session != nil && j.installErr == nil {
			j.session.project = need.Project()
		}
		if j.session != nil && j.packages != nil {
			j.session.pin(j.runtime.Language.Packages, j.packages)
		}
	}
	return j.installErr
}

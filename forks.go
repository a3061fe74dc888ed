package sandpit

import (
	"context"
	"errors"
	"strings"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/pool"
	"github.com/sandpit/sandpit/internal/template"
)

// errLoadedElsewhere sends a program that has not begun to a sandbox whose interpreter already holds its imports.
var errLoadedElsewhere = errors.New("a template has the program's packages loaded")

// forkOrStart makes a sandbox from a template where that works, and otherwise
// from nothing, which behaves the same.
func (r *Runner) forkOrStart(ctx context.Context, rt *language.Runtime, key string) (*ready, error) {
	if !call.From(ctx).Once && template.Suits(rt) {
		if s, err := r.fork(ctx, template.Plan{Key: key, Runtime: rt, Forks: template.Forks(rt, r.env), Env: r.env}); err == nil {
			return r.addDriver(ctx, s, rt)
		}
	}
	return r.makeReady(ctx, rt)
}

func (r *Runner) fork(ctx context.Context, plan template.Plan) (s *ready, err error) {
	s = r.newReady()
	if plan.Venv, err = r.planVenv(ctx, plan.Runtime); err != nil {
		return nil, err
	}
	started, err := r.templates.Start(ctx, plan, r.spec(s.denied))
	s.box, s.venv, s.driver = started.Box, started.Venv, started.Driver
	return s, err
}

// preferLoaded looks for a template with x's heavy imports loaded. If one is
// running, it returns errLoadedElsewhere with x.loaded set; else it starts one for later calls.
func (r *Runner) preferLoaded(x *execution, imports []string, packages *deps.Environment) error {
	if x.session != nil || x.options.Once || x.loaded != nil || !template.Forks(x.runtime, r.env) {
		return nil
	}
	load := template.Load{Modules: template.Modules(x.program, imports, packages)}
	if load.Modules == nil {
		return nil
	}
	load.Site, load.Home = packages.PythonSite(), packages.Home
	key := strings.Join(append([]string{r.recipe(x.runtime).Key, packages.Key}, load.Modules...), " ")
	plan := template.Plan{Key: key, Runtime: x.runtime, Forks: true, Env: r.env, Load: load}
	recipe := pool.Recipe[*ready]{Key: key, Make: func(ctx context.Context) (*ready, error) { return r.fork(ctx, plan) }}
	if !r.templates.Running(key) {
		r.pool.Warm(recipe)
		return nil
	}
	x.loaded = &recipe
	return errLoadedElsewhere
}

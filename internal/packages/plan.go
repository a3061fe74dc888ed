package packages

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A Plan builds the environment of one call.
type Plan struct {
	Need        Need
	Environment *Environment

	ctx context.Context
	m   *Manager
}

// Add finds or installs specs for the call's language, and adds them to the Environment.
func (plan *Plan) Add(specs []Spec) error {
	if len(specs) == 0 && plan.Need.pin == nil {
		return nil
	}
	_, err := plan.add(plan.newQuery(), specs)
	return err
}

func (plan *Plan) newQuery() Query {
	rt := plan.Need.Runtime
	return newQuery(rt, plan.m.sourceOf(rt.Language).ecosystems[0])
}

// add gives no part where there is nothing to install.
func (plan *Plan) add(q Query, specs []Spec) (p *Part, err error) {
	m := plan.m
	q.Pinned = plan.Need.pin.part(q.target)
	if q.Specs, err = m.permitted(specs); err != nil || len(q.Specs) == 0 && q.Pinned == nil {
		return nil, err
	}
	if err := m.configure(&q, plan.Need.project); err != nil {
		return nil, err
	}
	for _, s := range q.Specs {
		if reason := q.Settings.WhyBarred(s.Name); reason != "" && s.Marker == "" && s.Origin != Guessed {
			return nil, BadSpec("%s cannot come from an index: %s", s.Name, reason)
		}
	}
	if p, err = m.obtain(plan.ctx, q); err != nil {
		return nil, err
	}
	return p, plan.Environment.add(q, p)
}

// Fork gives a plan for the same call with an empty Environment, which the caller must release.
func (plan *Plan) Fork() *Plan {
	fork := *plan
	fork.Environment = &Environment{}
	return &fork
}

// ReadImports has the language's own toolchain find a program's imports, where its driver reports none.
// read may start steps, which reach no index and have no Settings.
// What it returns is cached under inputs, which must cover all that it uses.
func (plan *Plan) ReadImports(inputs []string, read func(in *Install) (string, error)) (string, error) {
	const file = "imports"
	m, q := plan.m, plan.newQuery()
	// Messages name what a query is for by its specs.
	q.Specs = []Spec{{Kind: &Kind{}, Name: "the program's imports"}}
	key := "imports-" + cache.Key(slices.Concat([]string{layout}, inputs, []string{q.target})...)
	entry, _, err := m.fillWhenFree(plan.ctx, cache.Builds, q.Language.ID, key, func(ctx context.Context, dir string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, m.options.Timeout, HostFailure("reading the program's imports timed out"))
		defer cancel()
		in := &Install{Query: q, m: m}
		in.Gateway, in.Ctx = gateway.Open(ctx)
		defer in.Gateway.Close()
		listed, err := read(in)
		if err != nil {
			return err
		}
		return Save(dir, file, []byte(listed))
	})
	if err != nil {
		return "", err
	}
	defer entry.Release()
	listed, err := os.ReadFile(filepath.Join(entry.Dir, file))
	return string(listed), err
}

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

// addAll adds the language's own packages, and then each foreign ecosystem's.
func (plan *Plan) addAll(specs []Spec) (err error) {
	own, foreign := plan.own(), plan.m.foreignOf(plan.Need, specs)
	if len(foreign) > 0 {
		// Nothing is installed for a request that will be refused.
		if _, err := plan.m.permitted(specs); err != nil {
			return err
		}
	}
	if planner, ok := own.(Planner); ok {
		err = planner.Plan(plan, specsOf(own, specs))
	} else if own != nil {
		err = plan.Add(specsOf(own, specs))
	}
	for i := 0; i < len(foreign) && err == nil; i++ {
		err = plan.addForeign(foreign[i], specs)
	}
	return err
}

func (plan *Plan) own() Ecosystem { return plan.Need.source.own }

// Add finds or installs specs of the language's own ecosystem, and adds them to the Environment.
func (plan *Plan) Add(specs []Spec) error {
	if len(specs) == 0 && plan.Need.pin == nil {
		return nil
	}
	q, err := plan.m.queryFor(plan.ctx, plan.Need.Runtime, plan.own())
	if err != nil {
		return err
	}
	return plan.add(q, specs)
}

func (plan *Plan) add(q Query, specs []Spec) (err error) {
	m := plan.m
	if pin := plan.Need.Session.pin(q.ecosystem, q.foreignTo != nil); pin != nil && pin.target == q.target {
		q.Pinned = pin
	}
	if q.Specs, err = m.permitted(specs); err != nil || len(q.Specs) == 0 && q.Pinned == nil {
		return err
	}
	if err := m.configure(&q, plan.Need.project); err != nil {
		return err
	}
	for _, s := range q.Specs {
		if reason := q.Settings.WhyBarred(s.Name); reason != "" && s.Marker == "" && s.Origin != Guessed {
			return BadSpec("%s cannot come from an index: %s", s.Name, reason)
		}
	}
	p, err := m.obtain(plan.ctx, q)
	if err != nil {
		return err
	}
	return plan.Environment.add(q, p)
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
	m, q := plan.m, plan.m.newQuery(plan.Need.Runtime, plan.own())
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

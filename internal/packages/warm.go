package packages

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// Defaults lists the packages that are warmed for a language when the caller names none.
func (m *Manager) Defaults(l *toolchain.Language) []string {
	if defaulter, ok := m.sourceOf(l).own.(Defaulter); ok {
		return defaulter.Defaults()
	}
	return nil
}

// A warmItem is a package to warm, and the place for its outcome.
type warmItem struct {
	spec Spec
	err  *error
}

// Warm installs packages in one environment for each ecosystem, which then serves every
// program that needs only some of them. It gives each package's error, or nil.
func (m *Manager) Warm(ctx context.Context, rt *toolchain.Runtime, packages []string) []error {
	errs := make([]error, len(packages))
	var admitted []warmItem
	for i, text := range packages {
		var s Spec
		if s, errs[i] = m.admit(rt.Language, text); errs[i] == nil {
			admitted = append(admitted, warmItem{s, &errs[i]})
		}
	}
	source := m.sourceOf(rt.Language)
	for _, e := range append(source.foreign(), source.own) {
		items := slices.DeleteFunc(slices.Clone(admitted), func(item warmItem) bool { return !installs(e, item.spec.Kind) })
		if len(items) == 0 {
			continue
		}
		base, err := m.warmQuery(ctx, rt, e)
		if err != nil {
			setOutcome(items, err)
			continue
		}
		m.warm(ctx, base, items)
		for _, item := range items {
			if *item.err == nil {
				continue
			}
			// An earlier warm-up may have got it.
			if p := m.superset(base.withItems(item)); p != nil {
				*item.err = nil
				p.entry.Release()
			}
		}
	}
	return errs
}

// warmQuery gives a query with the operator's settings and no specs.
func (m *Manager) warmQuery(ctx context.Context, rt *toolchain.Runtime, e Ecosystem) (Query, error) {
	q, err := m.queryFor(ctx, rt, e)
	if err != nil {
		return Query{}, err
	}
	q.Warming = true
	err = m.configure(&q, Project{})
	return q, err
}

func (q Query) withItems(items ...warmItem) Query {
	for _, item := range items {
		q.Specs = append(q.Specs, item.spec)
	}
	q.Specs = Canonical(q.Specs)
	return q
}

func setOutcome(items []warmItem, err error) {
	for _, item := range items {
		*item.err = err
	}
}

func (m *Manager) warm(ctx context.Context, base Query, items []warmItem) {
	try := func(items ...warmItem) error {
		p, err := m.obtain(ctx, base.withItems(items...))
		if p != nil {
			p.entry.Release()
		}
		return err
	}
	err := try(items...)
	if setOutcome(items, err); !errors.As(err, new(*Error)) || len(items) == 1 {
		return
	}
	// The environment grows by whatever part of the list will install.
	var accepted []warmItem
	var add func(group []warmItem)
	add = func(group []warmItem) {
		err := try(slices.Concat(accepted, group)...)
		switch {
		case err == nil:
			accepted = append(accepted, group...)
		case len(group) > 1 && errors.As(err, new(*Error)):
			add(group[:len(group)/2])
			add(group[len(group)/2:])
			return
		case len(group) == 1 && len(accepted) > 0:
			// It may only conflict with the others, and alone its error names no other.
			err = try(group...)
		}
		setOutcome(group, err)
	}
	if rest := m.reachable(ctx, base, items); len(rest) > 0 {
		add(rest)
	}
}

// reachable fails the items that no index answers for, which is quicker than
// finding them by installing, and gives the others.
func (m *Manager) reachable(ctx context.Context, base Query, items []warmItem) []warmItem {
	var checks sync.WaitGroup
	for _, item := range items {
		checks.Go(func() {
			*item.err = m.withGateway(ctx, base.withItems(item), func(in *Install) error {
				_, err := in.checkExistence()
				return err
			})
		})
	}
	checks.Wait()
	return slices.DeleteFunc(slices.Clone(items), func(item warmItem) bool { return *item.err != nil })
}

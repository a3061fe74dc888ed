package deps

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/language"
)

// Defaults lists the packages that are warmed for a language when the caller names none.
func Defaults(l *language.Language) []string {
	const npm = "lodash axios moment uuid express react react-dom typescript jest webpack"
	return strings.Fields(map[string]string{
		kindPyPI: "requests pandas numpy matplotlib scikit-learn pytest pydantic fastapi uvicorn sqlalchemy opencv-python python-docx",
		kindNPM:  npm,
		kindDeno: npm + " jsr:@std/testing jsr:@std/http jsr:@std/path jsr:@std/fs jsr:@std/encoding",
	}[l.Packages])
}

// Allows says whether a language's programs may declare a package.
func (m *Manager) Allows(l *language.Language, text string) bool {
	_, err := m.admit(l, text)
	return err == nil
}

func (m *Manager) admit(l *language.Language, text string) (spec, error) {
	if err := Check(l, []string{text}); err != nil {
		return spec{}, err
	}
	s, _ := parseSpec(l.Packages, text)
	_, err := m.permitted([]spec{s})
	return s, err
}

// Warm installs packages in one environment, which then serves every program
// that needs only some of them. It gives each package's error, or nil.
func (m *Manager) Warm(ctx context.Context, rt *language.Runtime, packages []string) []error {
	errs := make([]error, len(packages))
	groups := map[string][]*wish{}
	for i, text := range packages {
		var s spec
		if s, errs[i] = m.admit(rt.Language, text); errs[i] == nil {
			side := ""
			if rt.Language.Packages == kindMixed {
				side = s.Kind
			}
			groups[side] = append(groups[side], &wish{s, &errs[i]})
		}
	}
	for side, wishes := range groups {
		var err error
		own := rt
		if side != "" {
			own, err = m.beside(ctx, rt, side)
		}
		empty := order{offered: true}
		if err == nil {
			empty.target = newTarget(own)
			empty.settings, err = m.settingsFor(empty.target, Project{})
		}
		if err != nil {
			settle(wishes, err)
			continue
		}
		m.warm(ctx, empty, wishes)
		for _, w := range wishes {
			if *w.err == nil {
				continue
			}
			// An earlier warm-up may have got it.
			if p := m.offer(offerOf(empty, w)); p != nil {
				*w.err = nil
				p.entry.Release()
			}
		}
	}
	return errs
}

// A wish is a package to warm, and the place for its outcome.
type wish struct {
	spec spec
	err  *error
}

func settle(wishes []*wish, err error) {
	for _, w := range wishes {
		*w.err = err
	}
}

// offerOf gives an empty order its specs.
func offerOf(o order, wishes ...*wish) order {
	for _, w := range wishes {
		o.specs = append(o.specs, w.spec)
	}
	o.specs = canonical(o.specs)
	return o
}

func (m *Manager) warm(ctx context.Context, empty order, wishes []*wish) {
	try := func(wishes ...*wish) error {
		p, err := m.obtain(ctx, offerOf(empty, wishes...))
		if p != nil {
			p.entry.Release()
		}
		return err
	}
	err := try(wishes...)
	if settle(wishes, err); !errors.As(err, new(*Error)) || len(wishes) == 1 {
		return
	}
	// The environment grows by whatever part of the list will install.
	var accepted []*wish
	var add func(group []*wish)
	add = func(group []*wish) {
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
		settle(group, err)
	}
	if rest := m.reachable(ctx, empty, wishes); len(rest) > 0 {
		add(rest)
	}
}

// reachable settles the wishes that no index answers for, which is quicker than
// finding them by installing, and gives the others.
func (m *Manager) reachable(ctx context.Context, empty order, wishes []*wish) []*wish {
	var checks sync.WaitGroup
	for _, w := range wishes {
		checks.Go(func() {
			*w.err = m.work(ctx, offerOf(empty, w), func(j *job) error {
				_, err := j.existing()
				return err
			})
		})
	}
	checks.Wait()
	return slices.DeleteFunc(slices.Clone(wishes), func(w *wish) bool { return *w.err != nil })
}

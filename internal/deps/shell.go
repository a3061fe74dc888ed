package deps

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/sandpit/sandpit/internal/language"
)

// resolveMixed gives Bash the packages of the Python and the Node that it can start.
func (m *Manager) resolveMixed(ctx context.Context, e *Environment, need Need, specs []spec) error {
	if _, err := m.permitted(specs); err != nil {
		return err
	}
	for _, kind := range []string{kindPyPI, kindNPM} {
		own := slices.DeleteFunc(slices.Clone(specs), func(s spec) bool { return s.Kind != kind })
		if len(own) == 0 && !need.Pin.has(kind) {
			continue
		}
		rt, err := m.beside(ctx, need.Runtime, kind)
		if err != nil {
			return err
		}
		if err := m.resolveFor(ctx, e, rt, own, need.Pin); err != nil {
			return err
		}
		if p := e.part(newTarget(rt)); kind == kindNPM && p != nil && p.entry != nil {
			// The hook does for import what the driver does in a Node of Sandpit's
			// own. The prefix makes the packages global ones, which npx runs offline.
			e.Env = append(e.Env, "NODE_OPTIONS=--require "+strconv.Quote(p.inside(rt, importHookFile)), "npm_config_prefix="+p.inside(rt))
		}
	}
	return nil
}

func (e *Environment) has(kind string) bool {
	return e != nil && slices.ContainsFunc(e.parts, func(p *part) bool { return len(p.Specs) > 0 && p.Specs[0].Kind == kind })
}

// WithPython returns a session's Pin for a kind of language. It is e with the Python
// packages of newest, since Python and Bash share one virtual environment. It holds nothing.
func (e *Environment) WithPython(kind string, newest *Environment) *Environment {
	python := newest.python()
	if python == nil || kind != kindPyPI && kind != kindMixed {
		return e
	}
	pin := &Environment{Packages: python.Packages, parts: []*part{python}}
	if e != nil {
		pin.parts = append(pin.parts, e.parts...)
	}
	return pin
}

// beside gives the toolchain for a kind of package, as the shell's own sandbox has it.
func (m *Manager) beside(ctx context.Context, shell *language.Runtime, kind string) (*language.Runtime, error) {
	id := map[string]string{kindPyPI: "python", kindNPM: "javascript"}[kind]
	if shell.Image != "" {
		toolchain, err := shell.InSameImage(id)
		return &language.Runtime{Toolchain: toolchain, Backend: shell.Backend}, err
	}
	rt, err := m.options.Runtime(ctx, id)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), failure("cannot install %s packages: %v", kind, err))
	} else if rt.Image != "" {
		return nil, failure("cannot install %s packages for %s, because %s runs only in a container here; run: sandpit install %[3]s", kind, shell.Language.Name, id)
	}
	// The shell's tier, since another language's may be weaker.
	return &language.Runtime{Toolchain: rt.Toolchain, Backend: shell.Backend}, nil
}

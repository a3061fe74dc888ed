package packages

import (
	"context"
	"errors"
	"reflect"
	"slices"
)

// An Omission is how much of what a project's files list is left out, after an install of more has failed.
type Omission int

const (
	OmitNothing Omission = iota
	// OmitDevelopment leaves out the tools that the project's developers use.
	OmitDevelopment
	// OmitUnneeded leaves out all that the program may do without.
	// A shell script may only read those files, or install them itself.
	OmitUnneeded
	// OmitLocked also leaves out, for a shell script, the packages of any other manifest that has a lock file.
	OmitLocked
)

// resolveOrUnlock lets a call with a lock file use what is cached, where nothing can be installed.
func (m *Manager) resolveOrUnlock(ctx context.Context, call Need) (*Environment, Need, error) {
	e, need, err := m.resolveOrOmit(ctx, call)
	if call.SkipLocks = true; m.options.NoInstall && IsFinal(err) {
		if e, need, err := m.resolveOrOmit(ctx, call); err == nil && e != nil {
			e.Warnings = append(e.Warnings, "the project's lock file was not used, because the cache "+
				"has no environment that was made from it and --no-install forbids making one")
			return e, need, nil
		}
	}
	return e, need, err
}

// resolveOrOmit resolves a call's need, or else the most of it that can be had. It also gives the need that was met.
func (m *Manager) resolveOrOmit(ctx context.Context, call Need) (*Environment, Need, error) {
	omitting := func(omit Omission) Need {
		call.Omit = omit
		return m.recall(call)
	}
	need := omitting(OmitNothing)
	e, err := m.resolve(ctx, need)
	for _, omit := range []Omission{OmitDevelopment, OmitUnneeded, OmitLocked} {
		failure, failed := errors.AsType[*Error](err)
		if !failed && !errors.Is(err, ErrSpec) || ctx.Err() != nil {
			break
		} else if omit == OmitLocked && (need.source.own != nil || failed && m.options.NoInstall) {
			// Under --no-install, resolveOrUnlock may yet find the packages.
			break
		}
		passing := failed && failure.Retry
		if passing {
			// An index that is out of order is not waited for a third time.
			omit = OmitUnneeded
		}
		less := omitting(omit)
		if m.wantsSame(need, less) {
			continue
		}
		what := "packages"
		if m.wantsSame(less, omitting(OmitDevelopment)) {
			what = "development packages"
		}
		warning := "the project's " + what + " were left out: " + err.Error()
		need = less
		if e, err = m.resolve(ctx, need); err == nil {
			if e == nil {
				e = &Environment{}
			}
			e.Warnings, e.Incomplete = append(e.Warnings, warning), e.Incomplete || passing
		}
	}
	return e, need, err
}

func (m *Manager) wantsSame(a, b Need) bool {
	first, firstErr := m.wanted(a)
	second, secondErr := m.wanted(b)
	return (firstErr == nil) == (secondErr == nil) && slices.EqualFunc(first, second, Spec.Same) &&
		reflect.DeepEqual(a.project.values, b.project.values)
}

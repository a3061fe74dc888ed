package packages

import (
	"context"
	"errors"
	"slices"
	"time"
)

// absenceTTL is how long an index is believed that it lacks a package.
const absenceTTL = 24 * time.Hour

// obtain answers a query from the cache where it can.
func (m *Manager) obtain(ctx context.Context, q Query) (*Part, error) {
	if q.Pinned != nil {
		q.Specs = Canonical(slices.Concat(q.Specs, q.Pinned.Specs))
	}
	p, err := m.answer(ctx, q)
	if err == nil && !m.fits(q, p) {
		p.entry.Release()
		q.variant = append(m.unnamed(q), string(Encode(q.Specs)))
		p, err = m.answer(ctx, q)
	}
	if err != nil {
		return m.cachedWithoutGuesses(q, err)
	}
	if len(p.Skipped) == 0 || m.options.NoInstall || time.Since(p.Time) < absenceTTL {
		return p, nil
	}
	return m.recheckSkipped(ctx, q, p)
}

func (m *Manager) answer(ctx context.Context, q Query) (*Part, error) {
	if p := m.cached(q); p != nil {
		return p, nil
	}
	return m.fill(ctx, q)
}

// cached holds an environment that answers the query, if the cache has one.
func (m *Manager) cached(q Query) (p *Part) {
	if q.Pinned != nil && q.variant == nil && q.Pinned.covers(q.Specs) {
		p = m.hold(q, q.Pinned.resolution)
	} else if r, ok := m.cachedResolution(q.cacheKey()); ok {
		p = m.hold(q, r)
	}
	if p == nil && (!q.Warming || m.options.NoInstall) {
		p = m.superset(q)
	}
	return p
}

// fits is false for the answer to a query that named what this one only imports, or the reverse, where that matters.
func (m *Manager) fits(q Query, p *Part) bool {
	if slices.ContainsFunc(q.Specs, func(s Spec) bool { return s.Origin == Declared && slices.Contains(p.Skipped, s.ID()) }) {
		return false
	}
	for id, published := range p.Young {
		skipped, unnamed := slices.Contains(p.Skipped, id), slices.Contains(m.unnamed(q), id)
		if skipped != unnamed && time.Since(published) < minimumAge && !m.options.NoInstall {
			return false
		}
	}
	return true
}

// recheckSkipped asks about skipped packages again, once a day.
func (m *Manager) recheckSkipped(ctx context.Context, q Query, old *Part) (*Part, error) {
	q.variant = append(m.unnamed(q), string(Encode(q.Specs)), time.Now().UTC().Truncate(absenceTTL).String())
	p, err := m.fill(ctx, q)
	if errors.As(err, new(*Error)) {
		old.Dropped = append(slices.Clip(old.Dropped), "asking the index again failed: "+err.Error())
		old.incomplete = !IsFinal(err)
		return old, nil
	}
	old.entry.Release()
	return p, err
}

// cachedWithoutGuesses lets a program run with what is cached when only its optional needs cannot be had.
func (m *Manager) cachedWithoutGuesses(q Query, err error) (*Part, error) {
	if !errors.As(err, new(*Error)) {
		return nil, err
	}
	for _, fewer := range append(withFewerGuesses(q.Specs), q.Specs) {
		q.Specs, q.variant = fewer, nil
		if p := m.cached(q); p != nil {
			if p.covers(q.Specs) && m.fits(q, p) {
				p.Dropped, p.incomplete = []string{guessesLeftOut(err)}, !IsFinal(err)
				return p, nil
			}
			p.entry.Release()
		}
	}
	return nil, err
}

func isGuess(s Spec) bool { return s.Origin == Guessed }

// withFewerGuesses gives what to try in place of specs: without each guess in turn, so that
// one which cannot be had does not cost the others, and then without any. None is empty.
func withFewerGuesses(specs []Spec) (tries [][]Spec) {
	needed := slices.DeleteFunc(slices.Clone(specs), isGuess)
	if len(needed) == 0 {
		return nil
	}
	for i, s := range specs {
		if isGuess(s) {
			tries = append(tries, slices.Concat(specs[:i], specs[i+1:]))
		}
	}
	if len(tries) > 1 {
		tries = append(tries, needed)
	}
	return tries
}

func guessesLeftOut(err error) string { return "optional packages were left out: " + err.Error() }

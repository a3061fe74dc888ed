package deps

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
)

const (
	// layout is in every key. It changes when what is stored under one does.
	layout         = "3"
	resolutionFile = "resolution.json"
	lockFile       = "lock"
	// absenceLasts is how long an index is believed that it lacks a package.
	absenceLasts = 24 * time.Hour
)

// An order is one call's wishes for one target.
type order struct {
	target
	specs    []spec
	settings *registry.Settings
	// variant tells the order from others that have the same specs.
	variant []string
	// pinned is what a session already has.
	pinned *part
	// offered makes the result serve later orders for any of its packages.
	offered bool
}

// A resolution is the cached answer to an order.
type resolution struct {
	// Environment is the key of the installed folder. It is empty when no spec was left.
	Environment string
	Specs       []spec
	// Skipped are the imports that the indexes lacked at Time, or that were too young then.
	Skipped []string `json:",omitempty"`
	Time    time.Time
	// Young gives the first publication of the packages that were too young for an import, skipped or not.
	Young map[string]time.Time `json:",omitempty"`
	// Dropped says why optional needs were left out.
	Dropped []string `json:",omitempty"`
}

// place gives where the order's resolution is kept. Offers lie apart, where they are quickly listed.
func (o order) place() (cache.Area, string) {
	parts := append([]string{layout}, o.variant...)
	for _, s := range o.specs {
		parts = append(append(parts, s.Kind, s.String()), s.Hashes...)
	}
	if o.pinned != nil {
		parts = append(parts, o.pinned.Environment)
	}
	area := cache.Packages
	if o.offered {
		area = cache.Tools
	}
	return area, o.prefix(o.settings.Key) + cache.Key(parts...)[:40]
}

func (o order) prefix(settingsKey string) string {
	return "set" + layout + "-" + o.id + "-" + settingsKey + "-"
}

// obtain answers an order from the cache where it can.
func (m *Manager) obtain(ctx context.Context, o order) (*part, error) {
	if o.pinned != nil {
		o.specs = canonical(slices.Concat(o.specs, o.pinned.Specs))
	}
	p, err := m.answer(ctx, o)
	if err == nil && !m.fits(o, p) {
		p.entry.Release()
		o.variant = append(m.unsure(o), string(encode(o.specs)))
		p, err = m.answer(ctx, o)
	}
	if err != nil {
		return m.withoutGuesses(o, err)
	}
	if len(p.Skipped) == 0 || m.options.NoInstall || time.Since(p.Time) < absenceLasts {
		return p, nil
	}
	return m.reconsider(ctx, o, p)
}

func (m *Manager) answer(ctx context.Context, o order) (*part, error) {
	if p := m.cached(o); p != nil {
		return p, nil
	}
	return m.fill(ctx, o)
}

// fits is false for the answer to an order that named what this one only imports, or the reverse, where that matters.
func (m *Manager) fits(o order, p *part) bool {
	if slices.ContainsFunc(o.specs, func(s spec) bool { return s.Origin == declared && slices.Contains(p.Skipped, s.id()) }) {
		return false
	}
	for id, published := range p.Young {
		skipped, unsure := slices.Contains(p.Skipped, id), slices.Contains(m.unsure(o), id)
		if skipped != unsure && time.Since(published) < minimumAge && !m.options.NoInstall {
			return false
		}
	}
	return true
}

// reconsider asks about skipped packages again, once a day.
func (m *Manager) reconsider(ctx context.Context, o order, old *part) (*part, error) {
	o.variant = append(m.unsure(o), string(encode(o.specs)), time.Now().UTC().Truncate(absenceLasts).String())
	p, err := m.fill(ctx, o)
	if errors.As(err, new(*Error)) {
		old.Dropped = append(slices.Clip(old.Dropped), "asking the index again failed: "+err.Error())
		old.incomplete = !isFinal(err)
		return old, nil
	}
	old.entry.Release()
	return p, err
}

// withoutGuesses lets a program run with what is cached when only its optional needs cannot be had.
func (m *Manager) withoutGuesses(o order, err error) (*part, error) {
	if o.specs, o.variant = needed(o.specs), nil; errors.As(err, new(*Error)) {
		if p := m.cached(o); p != nil {
			if p.covers(o.specs) && m.fits(o, p) {
				p.Dropped, p.incomplete = []string{leftOut(err)}, !isFinal(err)
				return p, nil
			}
			p.entry.Release()
		}
	}
	return nil, err
}

func needed(specs []spec) []spec {
	return slices.DeleteFunc(slices.Clone(specs), func(s spec) bool { return s.Origin == guessed })
}

func leftOut(err error) string { return "optional packages were left out: " + err.Error() }

func notCached(o order) error {
	var names []string
	for _, s := range o.specs {
		names = append(names, s.id())
	}
	fix := "the operator can add packages with: sandpit warm " + o.Language.ID + " --dep PACKAGE"
	if !o.settings.SameAsOperators(slices.Values(names)) || slices.ContainsFunc(o.specs, spec.hashed) {
		fix = "the request has package settings or hashes of its own, so the operator must run it once without --no-install"
	}
	return failure("the cache has no environment with %s under the present index settings, and --no-install forbids making one; %s",
		brief(o.specs), fix)
}

// cached holds an environment that answers the order, if the cache has one.
func (m *Manager) cached(o order) (p *part) {
	if o.pinned != nil && o.variant == nil && o.pinned.covers(o.specs) {
		p = m.hold(o.target, o.pinned.resolution)
	} else if r, ok := m.resolution(o.place()); ok {
		p = m.hold(o.target, r)
	}
	if p == nil && (!o.offered || m.options.NoInstall) {
		p = m.offer(o)
	}
	return p
}

func (m *Manager) resolution(area cache.Area, key string) (r resolution, ok bool) {
	entry, ok := m.store.Get(area, key)
	if !ok {
		return r, false
	}
	defer entry.Release()
	return m.resolutions.read(entry.Dir, resolutionFile)
}

func (m *Manager) hold(t target, r resolution) *part {
	p := &part{target: t.id, resolution: r}
	if r.Environment == "" {
		return p
	}
	var ok bool
	if p.entry, ok = m.store.Get(cache.Packages, r.Environment); ok {
		p.contents, ok = m.contents.read(p.entry.Dir, contentsFile)
	}
	if !ok {
		p.entry.Release()
		return nil
	}
	return p
}

// fill resolves an order and installs the result, each unless some process has.
func (m *Manager) fill(ctx context.Context, o order) (*part, error) {
	area, key := o.place()
	installed := false
	entry, made, err := m.fillInTurn(ctx, area, o.Language.ID, key, func(ctx context.Context, dir string) error {
		return m.work(ctx, o, func(j *job) error {
			r, lock, err := j.resolve()
			if err == nil && r.Environment != "" {
				// Inside this fill, so that it too outlives the caller and only what installs is remembered.
				var environment *cache.Entry
				environment, installed, err = m.install(j.ctx, o, r.Environment, lock, j)
				// Publishing the resolution in a full cache would otherwise evict what it names.
				context.AfterFunc(ctx, environment.Release)
			}
			if err != nil {
				return err
			}
			return errors.Join(save(dir, resolutionFile, encode(r)), save(dir, lockFile, []byte(lock)))
		})
	})
	if err != nil {
		return nil, err
	}
	defer entry.Release()
	var r resolution
	if err := readJSON(entry.Dir, resolutionFile, &r); err != nil {
		return nil, err
	}
	p := m.hold(o.target, r)
	if made = made && installed; p == nil {
		// The environment was evicted or damaged. Its lock makes the same one again.
		lock, err := os.ReadFile(filepath.Join(entry.Dir, lockFile))
		if err != nil {
			return nil, err
		}
		var environment *cache.Entry
		if environment, made, err = m.install(ctx, o, r.Environment, string(lock), nil); err != nil {
			if isFinal(err) && !m.options.NoInstall {
				// The index may have dropped one of those versions, so the next call chooses afresh.
				entry.Release()
				_, _ = m.store.Remove(area, key)
			}
			return nil, err
		}
		defer environment.Release()
		if p = m.hold(o.target, r); p == nil {
			return nil, hostFailure("the cache was deleted during the install; try again")
		}
	}
	p.made = made
	return p, nil
}

// install makes the environment that a lock describes, as part of j if there is one.
func (m *Manager) install(ctx context.Context, o order, key, lock string, j *job) (*cache.Entry, bool, error) {
	return m.share(ctx, cache.Packages, o.Language.ID, key, func(ctx context.Context, dir string) error {
		fill := func(j *job) error {
			contents, err := o.ecosystem.install(j, lock, dir)
			if err != nil {
				return j.explain(err)
			}
			return save(dir, contentsFile, encode(contents))
		}
		if j != nil {
			return fill(j.within(ctx))
		}
		return m.work(ctx, o, fill)
	})
}

// save writes into a folder that a sandbox has written too.
func save(dir, name string, data []byte) error {
	_, err := safefs.Save(dir, name, bytes.NewReader(data), int64(len(data)), false)
	return err
}

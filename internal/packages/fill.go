package packages

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/cache"
)

// fill resolves a query and installs the result, each unless some process has.
func (m *Manager) fill(ctx context.Context, q Query) (*Part, error) {
	area, key := q.cacheKey()
	installed := false
	entry, made, err := m.fillWhenFree(ctx, area, q.Language.ID, key, func(ctx context.Context, dir string) error {
		return m.withGateway(ctx, q, func(in *Install) error {
			r, lock, err := in.resolve()
			if err == nil && r.Environment != "" {
				// Inside this fill, so that it too outlives the caller and only what installs is remembered.
				var environment *cache.Entry
				environment, installed, err = m.install(in.Ctx, q, r.Environment, lock, in)
				// Publishing the resolution in a full cache would otherwise evict what it names.
				context.AfterFunc(ctx, environment.Release)
			}
			if err != nil {
				return err
			}
			return errors.Join(Save(dir, resolutionFile, Encode(r)), Save(dir, lockFile, []byte(lock)))
		})
	})
	if err != nil {
		return nil, err
	}
	defer entry.Release()
	r, err := m.readResolution(entry.Dir)
	if err != nil {
		return nil, err
	}
	p := m.hold(q, r)
	if made = made && installed; p == nil {
		// The environment was evicted or damaged. Its lock makes the same one again.
		lock, err := os.ReadFile(filepath.Join(entry.Dir, lockFile))
		if err != nil {
			return nil, err
		}
		var environment *cache.Entry
		if environment, made, err = m.install(ctx, q, r.Environment, string(lock), nil); err != nil {
			if IsFinal(err) && !m.options.NoInstall {
				// The index may have dropped one of those versions, so the next call chooses afresh.
				entry.Release()
				_, _ = m.store.Remove(area, key)
			}
			return nil, err
		}
		defer environment.Release()
		if p = m.hold(q, r); p == nil {
			return nil, HostFailure("the cache was deleted during the install; try again")
		}
	}
	p.made = made
	return p, nil
}

// install makes the environment that a lock describes, as part of in if there is one.
func (m *Manager) install(ctx context.Context, q Query, key, lock string, in *Install) (*cache.Entry, bool, error) {
	return m.fillShared(ctx, m.options.Area, q.Language.ID, key, func(ctx context.Context, dir string) error {
		fill := func(in *Install) error {
			in.FinalDir = m.store.Path(m.options.Area, key)
			contents, err := q.ecosystem.Install(in, lock, dir)
			if err != nil {
				return in.Explain(err)
			}
			return Save(dir, contentsFile, Encode(contents))
		}
		if in != nil {
			return fill(in.Within(ctx))
		}
		return m.withGateway(ctx, q, fill)
	})
}

// errAbandoned is a query whose caller left before a slot was free.
var errAbandoned = errors.New("the install was abandoned")

// A fillError says whose rules a fill failed under.
type fillError struct {
	error
	by *Manager
}

func (e fillError) Unwrap() error { return e.error }

// fillWhenFree is Store.Fill for a whole query, which waits for a slot only while its caller does.
// A failure under other rules, such as a shorter timeout, is no answer.
func (m *Manager) fillWhenFree(
	ctx context.Context, area cache.Area, language, key string, fill cache.FillFunc,
) (*cache.Entry, bool, error) {
	for {
		entry, made, err := m.store.Fill(ctx, area, language, key, func(work context.Context, dir string) error {
			select {
			case m.installSlots <- struct{}{}:
				defer func() { <-m.installSlots }()
				if err := fill(work, dir); err != nil {
					return fillError{err, m}
				}
				return nil
			case <-ctx.Done():
				return errAbandoned
			}
		})
		if failed, ok := errors.AsType[fillError](err); ok && failed.by != m {
			continue
		}
		if !errors.Is(err, errAbandoned) {
			return entry, made, err
		}
	}
}

// fillShared is Store.Fill for what several queries may need. Such a fill ends with the
// install that began it, which is no reason for another that waited for it to fail.
func (m *Manager) fillShared(
	ctx context.Context, area cache.Area, language, key string, fill cache.FillFunc,
) (*cache.Entry, bool, error) {
	for tries := 1; ; tries++ {
		var own atomic.Bool
		entry, made, err := m.store.Fill(ctx, area, language, key, func(ctx context.Context, dir string) error {
			own.Store(true)
			return fill(ctx, dir)
		})
		if err == nil || own.Load() || ctx.Err() != nil || tries == 3 {
			return entry, made, err
		}
	}
}

package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const (
	// sharedTimeout bounds a step that many builds will share, whatever one build's limit is.
	sharedTimeout = 10 * time.Minute
	// backoff is how long builds do without a shared step that failed.
	backoff = time.Minute
)

// Share holds an entry of the cache that builds have in common. fill must not be given any caller's code.
func (b *Builder) Share(ctx context.Context, rt *toolchain.Runtime, key string, fill cache.FillFunc) (*cache.Entry, error) {
	entry, _, err := b.Store.Fill(ctx, cache.Tools, rt.Language.ID, key, func(ctx context.Context, dir string) error {
		if b.failedLately(key) {
			return errors.New("it failed less than a minute ago")
		}
		ctx, cancel := watchdog.WithTimeout(ctx, sharedTimeout)
		defer cancel()
		generation := b.Store.Generation()
		err := fill(ctx, dir)
		if err != nil && b.Store.Generation() == generation {
			b.mu.Lock()
			b.failed[key] = time.Now()
			b.mu.Unlock()
		}
		return err
	})
	if failure, ok := errors.AsType[*Error](err); ok {
		return nil, fmt.Errorf("preparing the %s compiler: %s\n%s", rt.Language.Name, failure.reason, failure.Output)
	}
	return entry, err
}

func (b *Builder) failedLately(key string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.failed, func(_ string, when time.Time) bool { return time.Since(when) > backoff })
	_, failed := b.failed[key]
	return failed
}

package registry

import (
	"context"
	"errors"
	"sync"
)

// A memo asks an index each question once, unless the answer was a fault.
type memo[T any] struct{ answers sync.Map }

func (m *memo[T]) get(ctx context.Context, key string, ask func() (T, error)) (T, error) {
	for {
		answer, shared := m.answers.LoadOrStore(key, sync.OnceValues(ask))
		value, err := answer.(func() (T, error))()
		if err != nil && !errors.Is(err, ErrNotFound) {
			m.answers.Delete(key)
		}
		// Whoever asked first may have hung up.
		if !shared || !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return value, err
		}
	}
}

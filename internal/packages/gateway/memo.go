package gateway

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// A Memo asks an index each question once, unless the answer was a fault.
type Memo[T any] struct {
	answers sync.Map
	held    atomic.Int64
}

// maxRemembered bounds the listings that one install keeps, since a caller can name a thousand huge ones.
const maxRemembered = 128 << 20

// Charge counts a listing that an answer is made from. Past the bound, earlier answers are forgotten.
func (m *Memo[T]) Charge(listing Page) {
	if m.held.Add(int64(len(listing.Body))) > maxRemembered {
		m.held.Store(0)
		m.answers.Clear()
	}
}

// Get gives the answer under a key, and calls ask if there is none.
func (m *Memo[T]) Get(ctx context.Context, key string, ask func() (T, error)) (T, error) {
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

package pool

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox/headroom"
)

// A bucket holds one recipe's items. The pool's lock guards it.
type bucket[T Item] struct {
	recipe  Recipe[T]
	ready   []T
	waiters []chan made[T]
	// making counts the items under way, and target is how many to keep ready.
	making, target int
	used           time.Time
	taken          bool
	refill, shrink *time.Timer
}

type made[T Item] struct {
	item T
	err  error
}

// bucket finds or adds the recipe's bucket and marks it as in use.
func (p *Pool[T]) bucket(recipe Recipe[T]) *bucket[T] {
	b := p.buckets[recipe.Key]
	if b == nil {
		if p.mostBuckets > 0 && len(p.buckets) >= p.mostBuckets {
			p.remove(slices.MinFunc(slices.Collect(maps.Values(p.buckets)), func(a, b *bucket[T]) int {
				return a.used.Compare(b.used)
			}))
		}
		b = &bucket[T]{recipe: recipe}
		b.refill = time.AfterFunc(refillDelay, func() { p.refill(recipe.Key) })
		b.shrink = time.AfterFunc(burstIdle, func() { p.shrink(b) })
		p.buckets[recipe.Key] = b
	}
	b.used = time.Now()
	b.shrink.Reset(burstIdle)
	return b
}

// next takes the oldest live item, and destroys the dead ones before it.
func (p *Pool[T]) next(b *bucket[T]) (item T, found bool) {
	for len(b.ready) > 0 {
		next := b.ready[0]
		b.ready = slices.Delete(b.ready, 0, 1)
		if next.Alive() {
			return next, true
		}
		p.work.Go(func() { next.Close() })
	}
	return item, false
}

// await waits, without the pool's lock, for a delivery among b's waiters.
func (p *Pool[T]) await(ctx context.Context, b *bucket[T], delivery chan made[T]) (item T, err error) {
	select {
	case m := <-delivery:
		return m.item, m.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(b.waiters, delivery); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
	} else if m := <-delivery; m.err == nil {
		p.deliver(b, m)
	}
	return item, ctx.Err()
}

func (p *Pool[T]) refill(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.buckets[key]; b != nil {
		p.topUp(b)
	}
}

// topUp begins spare items, at most two a core at a time: each spends part of its making in waits.
func (p *Pool[T]) topUp(b *bucket[T]) {
	for b.making < 2*p.cores && len(b.ready)+b.making < b.target+len(b.waiters) && !headroom.Low() {
		p.begin(context.Background(), b)
	}
}

// begin makes one item with the values of ctx, for as long as the pool lives.
func (p *Pool[T]) begin(ctx context.Context, b *bucket[T]) {
	b.making++
	p.work.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(p.life, cancel)()
		item, err := b.recipe.Make(ctx)

		p.mu.Lock()
		defer p.mu.Unlock()
		b.making--
		if err != nil {
			// Nothing is tried again until the next call, so a broken recipe cannot spin.
			b.target = 0
			if len(b.waiters) > b.making {
				p.deliver(b, made[T]{err: err})
			}
			return
		}
		spare := len(b.waiters) == 0
		p.deliver(b, made[T]{item: item})
		if spare {
			p.topUp(b)
		}
	})
}

// deliver gives m to the longest waiter, or else keeps its item.
func (p *Pool[T]) deliver(b *bucket[T], m made[T]) {
	if len(b.waiters) > 0 {
		b.waiters[0] <- m
		b.waiters = b.waiters[1:]
		b.refill.Reset(refillDelay)
		return
	}
	b.ready = append(b.ready, m.item)
	if p.buckets[b.recipe.Key] != b || headroom.Low() {
		p.trim(b, 0)
	}
}

func (p *Pool[T]) shrink(b *bucket[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch idle := time.Since(b.used); {
	case p.buckets[b.recipe.Key] != b, idle < burstIdle:
	case idle < longIdle:
		p.trim(b, 1)
		b.shrink.Reset(longIdle - idle)
	default:
		p.remove(b)
	}
}

func (p *Pool[T]) remove(b *bucket[T]) {
	b.refill.Stop()
	b.shrink.Stop()
	p.trim(b, 0)
	delete(p.buckets, b.recipe.Key)
}

// trim leaves at most keep items in the bucket, now and from now on.
func (p *Pool[T]) trim(b *bucket[T], keep int) {
	b.target = min(b.target, keep)
	for len(b.ready) > keep {
		item := b.ready[0]
		b.ready = b.ready[1:]
		p.work.Go(func() { item.Close() })
	}
}

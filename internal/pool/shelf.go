package pool

import (
	"context"
	"time"
)

// A shelf holds one recipe's items. The pool's lock guards it.
type shelf[T Item] struct {
	recipe  Recipe[T]
	ready   []T
	waiters []chan made[T]
	// making counts the items under way, and target is how many to keep ready.
	making, target int
	used           time.Time
	refill, shrink *time.Timer
}

type made[T Item] struct {
	item T
	err  error
}

// shelf finds or adds the recipe's shelf and marks it as in use.
func (p *Pool[T]) shelf(recipe Recipe[T]) *shelf[T] {
	s := p.shelves[recipe.Key]
	if s == nil {
		s = &shelf[T]{recipe: recipe}
		s.refill = time.AfterFunc(runLead, func() { p.refill(recipe.Key) })
		s.shrink = time.AfterFunc(burstIdle, func() { p.shrink(s) })
		p.shelves[recipe.Key] = s
	}
	s.used = time.Now()
	s.shrink.Reset(burstIdle)
	return s
}

func (p *Pool[T]) refill(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.shelves[key]; s != nil {
		p.topUp(s)
	}
}

// topUp begins spare items, at most two a core at a time: each spends part of its making in waits.
func (p *Pool[T]) topUp(s *shelf[T]) {
	for s.making < 2*p.cores && len(s.ready)+s.making < s.target+len(s.waiters) {
		p.begin(context.Background(), s)
	}
}

// begin makes one item with the values of ctx, for as long as the pool lives.
func (p *Pool[T]) begin(ctx context.Context, s *shelf[T]) {
	s.making++
	p.work.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(p.life, cancel)()
		item, err := s.recipe.Make(ctx)

		p.mu.Lock()
		defer p.mu.Unlock()
		s.making--
		if err != nil {
			// Nothing is tried again until the next call, so a broken recipe cannot spin.
			s.target = 0
			if len(s.waiters) > s.making {
				p.deliver(s, made[T]{err: err})
			}
			return
		}
		spare := len(s.waiters) == 0
		p.deliver(s, made[T]{item: item})
		if spare {
			p.topUp(s)
		}
	})
}

// deliver gives m to the longest waiter, or else shelves its item.
func (p *Pool[T]) deliver(s *shelf[T], m made[T]) {
	if len(s.waiters) > 0 {
		s.waiters[0] <- m
		s.waiters = s.waiters[1:]
		s.refill.Reset(runLead)
		return
	}
	s.ready = append(s.ready, m.item)
	if p.shelves[s.recipe.Key] != s {
		p.trim(s, 0)
	}
}

func (p *Pool[T]) shrink(s *shelf[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch idle := time.Since(s.used); {
	case p.shelves[s.recipe.Key] != s, idle < burstIdle:
	case idle < longIdle:
		p.trim(s, 1)
		s.shrink.Reset(longIdle - idle)
	default:
		p.remove(s)
	}
}

func (p *Pool[T]) remove(s *shelf[T]) {
	s.refill.Stop()
	s.shrink.Stop()
	p.trim(s, 0)
	delete(p.shelves, s.recipe.Key)
}

// trim leaves at most keep items on the shelf, now and from now on.
func (p *Pool[T]) trim(s *shelf[T], keep int) {
	s.target = min(s.target, keep)
	for len(s.ready) > keep {
		item := s.ready[0]
		s.ready = s.ready[1:]
		p.work.Go(func() { item.Close() })
	}
}

// Package pool makes sandboxes before they are asked for. Each is handed out
// once, and is destroyed and replaced off the request's path.
package pool

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// replyLead lets a finished call's reply leave before teardown and refill take the cores.
	replyLead = time.Millisecond
	// runLead is how long a call has the cores to itself before its sandbox is replaced.
	runLead = 25 * time.Millisecond
	// After burstIdle without a call a shelf keeps one item, and after longIdle none.
	burstIdle = 20 * time.Second
	longIdle  = 10 * time.Minute
)

// ErrClosed is a Take from a pool that has been closed.
var ErrClosed = errors.New("the pool is closed")

// An Item is something that is slow to make and is used once.
type Item interface {
	// Alive is false once the item is known to be of no use. It must be quick.
	Alive() bool
	Close() error
}

// A Recipe makes the items of one shelf.
type Recipe[T Item] struct {
	// Key is the same for recipes whose items are interchangeable.
	Key  string
	Make func(context.Context) (T, error)
}

// A Pool keeps a shelf of ready items for each recipe in recent use. A shelf
// grows each time a call finds it empty. Only timers wake an idle pool.
type Pool[T Item] struct {
	life  context.Context
	end   context.CancelFunc
	work  sync.WaitGroup
	cores int
	// doomed bounds the teardowns in flight, so that they cannot pile up behind fast calls.
	doomed chan struct{}

	mu      sync.Mutex
	shelves map[string]*shelf[T]
}

// New returns an empty pool.
func New[T Item]() *Pool[T] {
	p := &Pool[T]{cores: runtime.GOMAXPROCS(0), shelves: map[string]*shelf[T]{}}
	p.doomed = make(chan struct{}, 8*p.cores)
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Take returns an item, and whether it was ready. Give it to Discard after use.
// An item begun for this call is finished and shelved even if ctx ends first.
func (p *Pool[T]) Take(ctx context.Context, recipe Recipe[T]) (item T, hit bool, err error) {
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		return item, false, ErrClosed
	}
	s := p.shelf(recipe)
	s.refill.Reset(runLead)
	for len(s.ready) > 0 {
		next := s.ready[0]
		s.ready = slices.Delete(s.ready, 0, 1)
		if next.Alive() {
			p.mu.Unlock()
			return next, true, nil
		}
		p.work.Go(func() { next.Close() })
	}
	s.target = min(s.target+1, 2*p.cores, 32)
	delivery := make(chan made[T], 1)
	s.waiters = append(s.waiters, delivery)
	if s.making < len(s.waiters) {
		p.begin(context.WithoutCancel(ctx), s)
	}
	p.mu.Unlock()

	select {
	case m := <-delivery:
		return m.item, false, m.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(s.waiters, delivery); i >= 0 {
		s.waiters = slices.Delete(s.waiters, i, i+1)
	} else if m := <-delivery; m.err == nil {
		p.deliver(s, m)
	}
	return item, false, ctx.Err()
}

// Warm has an item made in the background, unless one is ready or under way.
func (p *Pool[T]) Warm(recipe Recipe[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil {
		s := p.shelf(recipe)
		s.target = max(s.target, 1)
		p.topUp(s)
	}
}

// Discard destroys a used item and refills the shelf called key, both shortly.
// It must not be called once Close has been.
func (p *Pool[T]) Discard(key string, item T) {
	p.doomed <- struct{}{}
	p.work.Add(1)
	lead, cancel := context.WithTimeout(p.life, replyLead)
	context.AfterFunc(lead, func() {
		defer p.work.Done()
		cancel()
		p.refill(key)
		item.Close()
		<-p.doomed
	})
}

// Ready counts the items that wait on the shelf called key.
func (p *Pool[T]) Ready(key string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.shelves[key]; s != nil {
		return len(s.ready)
	}
	return 0
}

// Flush destroys the items that are ready on the shelf called key.
func (p *Pool[T]) Flush(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.shelves[key]; s != nil {
		p.trim(s, 0)
	}
}

// Close destroys the ready items and waits for all teardown.
func (p *Pool[T]) Close() {
	p.mu.Lock()
	p.end()
	for _, s := range p.shelves {
		p.remove(s)
	}
	p.mu.Unlock()
	p.work.Wait()
}

// Package pool keeps things warm: programs' sandboxes, waiting compilers and esbuild's
// workers. It makes them before they are asked for, and destroys them off the request's path.
package pool

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox/headroom"
)

const (
	// quickTeardown is how long a refill waits for the teardown before it.
	quickTeardown = 10 * time.Millisecond
	// refillDelay is how long a call has the cores to itself before its sandbox is replaced.
	refillDelay = 25 * time.Millisecond
	// After burstIdle without a call a bucket keeps one item, and after longIdle none.
	burstIdle = 20 * time.Second
	longIdle  = 10 * time.Minute
	// mostPutBack bounds the idle items of a bucket that PutBack fills.
	mostPutBack = 4
)

// ErrClosed is a Take from a pool that has been closed.
var ErrClosed = errors.New("the pool is closed")

// An Item is something that is slow to make. Unless it is put back, it is used once.
type Item interface {
	// Alive is false once the item is known to be of no use. It must be quick.
	Alive() bool
	Close() error
}

// A Recipe makes the items of one bucket.
type Recipe[T Item] struct {
	// Key is the same for recipes whose items are interchangeable.
	Key  string
	Make func(context.Context) (T, error)
}

// A Pool keeps a bucket of ready items for each recipe in recent use. A bucket
// grows each time a call finds it empty. Only timers wake an idle pool.
type Pool[T Item] struct {
	life  context.Context
	end   context.CancelFunc
	work  sync.WaitGroup
	cores int
	// mostBuckets is zero for any number.
	mostBuckets int
	// teardowns bounds the teardowns in flight, so that they cannot pile up behind fast calls.
	teardowns chan struct{}
	// stopShedding undoes headroom.OnLow.
	stopShedding func()

	mu      sync.Mutex
	buckets map[string]*bucket[T]
}

// New returns an empty pool.
func New[T Item]() *Pool[T] {
	p := &Pool[T]{cores: runtime.GOMAXPROCS(0), buckets: map[string]*bucket[T]{}}
	p.teardowns = make(chan struct{}, 8*p.cores)
	p.life, p.end = context.WithCancel(context.Background())
	p.stopShedding = headroom.OnLow(p.shed)
	return p
}

// NewBounded returns a pool in which, past that many buckets, a new one replaces the least recently used.
func NewBounded[T Item](buckets int) *Pool[T] {
	p := New[T]()
	p.mostBuckets = buckets
	return p
}

// Take returns an item, and whether it was ready. Give it to Discard after use.
// An item begun for this call is finished and kept even if ctx ends first.
func (p *Pool[T]) Take(ctx context.Context, recipe Recipe[T]) (item T, hit bool, err error) {
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		return item, false, ErrClosed
	}
	b := p.bucket(recipe)
	b.refill.Reset(refillDelay)
	if !b.taken {
		// A first call that beats Warm is no sign of load.
		b.taken, b.target = true, min(b.target, len(b.ready))
	}
	if item, hit = p.next(b); hit {
		p.mu.Unlock()
		return item, true, nil
	}
	b.target = min(b.target+1, 2*p.cores, 32)
	delivery := make(chan made[T], 1)
	b.waiters = append(b.waiters, delivery)
	if b.making < len(b.waiters) {
		p.begin(context.WithoutCancel(ctx), b)
	}
	p.mu.Unlock()
	item, err = p.await(ctx, b, delivery)
	return item, false, err
}

// TakeSpare returns an item of the bucket called key that is ready or under way. It begins
// none, now or later: the bucket fills again only through Warm or PutBack.
func (p *Pool[T]) TakeSpare(ctx context.Context, key string) (item T, found bool) {
	p.mu.Lock()
	b := p.buckets[key]
	if b != nil {
		b.target = 0
		item, found = p.next(b)
	}
	if b == nil || found || b.making <= len(b.waiters) {
		p.mu.Unlock()
		return item, found
	}
	delivery := make(chan made[T], 1)
	b.waiters = append(b.waiters, delivery)
	p.mu.Unlock()
	item, err := p.await(ctx, b, delivery)
	return item, err == nil
}

// PutBack keeps an item that can serve again, for TakeSpare.
func (p *Pool[T]) PutBack(key string, item T) {
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		item.Close()
		return
	}
	defer p.mu.Unlock()
	b := p.buckets[key]
	// While others are idle the bucket has more than it needs, so it is left to shrink.
	if b == nil || len(b.ready) == 0 {
		b = p.bucket(Recipe[T]{Key: key})
	}
	p.deliver(b, made[T]{item: item})
	p.trim(b, mostPutBack)
}

// Warm has an item made in the background, unless one is ready or under way.
func (p *Pool[T]) Warm(recipe Recipe[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil {
		b := p.bucket(recipe)
		b.target = max(b.target, 1)
		p.topUp(b)
	}
}

// Discard destroys a used item and refills the bucket called key, both in the background.
// It must not be called once Close has been.
func (p *Pool[T]) Discard(key string, item T) {
	p.teardowns <- struct{}{}
	p.work.Go(func() {
		// A quick teardown comes first, since it may leave something that the next item can use.
		slow := time.AfterFunc(quickTeardown, func() { p.refill(key) })
		if item.Close(); slow.Stop() {
			p.refill(key)
		}
		<-p.teardowns
	})
}

// Ready counts the items that wait in the bucket called key.
func (p *Pool[T]) Ready(key string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.buckets[key]; b != nil {
		return len(b.ready)
	}
	return 0
}

// Flush destroys the items that are ready in the bucket called key.
func (p *Pool[T]) Flush(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.buckets[key]; b != nil {
		p.trim(b, 0)
	}
}

// Drop removes the buckets whose keys start with prefix.
func (p *Pool[T]) Drop(prefix string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, b := range p.buckets {
		if strings.HasPrefix(key, prefix) {
			p.remove(b)
		}
	}
}

// shed destroys every ready item, and waits until they are gone.
func (p *Pool[T]) shed() {
	var closing sync.WaitGroup
	defer closing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.buckets {
		for _, item := range b.ready {
			closing.Add(1)
			p.work.Go(func() {
				defer closing.Done()
				item.Close()
			})
		}
		b.ready = nil
	}
}

// Close destroys the ready items and waits for all teardown.
func (p *Pool[T]) Close() {
	p.stopShedding()
	p.mu.Lock()
	p.end()
	for _, b := range p.buckets {
		p.remove(b)
	}
	p.mu.Unlock()
	p.work.Wait()
}

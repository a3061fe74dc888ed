// Package queue admits a fixed number of calls at once and shares the waiting
// room fairly between callers.
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrFull says that the caller has used up its share of the waiting room.
var ErrFull = errors.New("the queue is full")

// A Queue hands out slots. A freed slot goes to the waiting caller that holds
// the fewest, in turn among equals, and each caller's own calls stay in order.
type Queue struct {
	mu      sync.Mutex
	free    int
	room    int
	callers map[string]*caller
	// line holds the callers that wait, the least recently served first.
	line []*caller
}

type caller struct {
	name    string
	holding int
	waiting []chan struct{}
	// places counts the waiters that use the waiting room.
	places int
}

// New returns a queue with that many slots and places to wait.
func New(slots, room int) *Queue {
	return &Queue{free: slots, room: room, callers: map[string]*caller{}}
}

// Enter waits for a slot, which release gives back. A caller may take another
// place only while more are free than it has, so it never gets more than half
// of what the others leave.
func (q *Queue) Enter(ctx context.Context, name string) (release func(), err error) {
	return q.enter(ctx, name, 1)
}

type onWaitKey struct{}

// OnWait returns a context with which a call tells onWait once it has its place in line.
func OnWait(ctx context.Context, onWait func()) context.Context {
	return context.WithValue(ctx, onWaitKey{}, onWait)
}

// Wait is Enter for work that bounds itself: it takes no place and is never refused.
func (q *Queue) Wait(ctx context.Context, name string) (release func(), err error) {
	return q.enter(ctx, name, 0)
}

// Reserve takes a place, as Enter does, for a call that waits for something
// else before it needs a slot. leave gives the place back.
func (q *Queue) Reserve(name string) (leave func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := q.find(name)
	defer q.forgetIdle(c)
	if c.places >= q.room {
		return nil, ErrFull
	}
	c.places++
	q.room--
	return sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		c.places--
		q.room++
		q.forgetIdle(c)
	}), nil
}

func (q *Queue) find(name string) *caller {
	if q.callers[name] == nil {
		q.callers[name] = &caller{name: name}
	}
	return q.callers[name]
}

func (q *Queue) enter(ctx context.Context, name string, places int) (func(), error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	c := q.find(name)
	defer q.forgetIdle(c)
	switch {
	case q.free > 0:
		q.free--
		c.holding++
	case places > 0 && c.places >= q.room:
		return nil, ErrFull
	default:
		if err := q.await(ctx, c, places); err != nil {
			return nil, err
		}
	}
	return sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.pass(c)
		q.forgetIdle(c)
	}), nil
}

// await gives up the lock until c is granted a slot or ctx ends.
func (q *Queue) await(ctx context.Context, c *caller, places int) error {
	granted := make(chan struct{})
	if len(c.waiting) == 0 {
		q.line = append(q.line, c)
	}
	c.waiting = append(c.waiting, granted)
	c.places += places
	q.room -= places
	q.mu.Unlock()
	if onWait, ok := ctx.Value(onWaitKey{}).(func()); ok {
		onWait()
	}
	select {
	case <-granted:
	case <-ctx.Done():
	}
	q.mu.Lock()
	c.places -= places
	q.room += places
	if ctx.Err() == nil {
		return nil
	}
	if i := slices.Index(c.waiting, granted); i < 0 {
		q.pass(c)
	} else if c.waiting = slices.Delete(c.waiting, i, i+1); len(c.waiting) == 0 {
		q.leaveLine(c)
	}
	return ctx.Err()
}

// pass hands one of from's slots to whoever is next.
func (q *Queue) pass(from *caller) {
	from.holding--
	if len(q.line) == 0 {
		q.free++
		return
	}
	next := slices.MinFunc(q.line, func(a, b *caller) int { return a.holding - b.holding })
	next.holding++
	close(next.waiting[0])
	next.waiting = next.waiting[1:]
	q.leaveLine(next)
	if len(next.waiting) > 0 {
		q.line = append(q.line, next)
	}
}

func (q *Queue) leaveLine(c *caller) {
	q.line = slices.DeleteFunc(q.line, func(other *caller) bool { return other == c })
}

func (q *Queue) forgetIdle(c *caller) {
	if c.holding == 0 && len(c.waiting) == 0 && c.places == 0 && q.callers[c.name] == c {
		delete(q.callers, c.name)
	}
}

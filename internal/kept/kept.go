// Package kept holds the output and files of finished runs for a while, so that
// they can be read afterwards.
package kept

import (
	"container/list"
	"sync"
	"time"
)

// Lifetime is how long a run stays, unless a budget needs its space sooner.
const Lifetime = 15 * time.Minute

// A Shelf holds runs by caller and id, and lets the oldest go first.
//
// Runs whose reply already said everything have a budget of their own, so that
// a stream of them cannot push out a file that somebody is about to read.
type Shelf struct {
	mu          sync.Mutex
	runs        map[name]*entry
	plain, rich rack
	// expiry is set for the oldest run, and stopped when there is none.
	expiry *time.Timer
}

type name struct{ caller, id string }

type rack struct {
	entries list.List
	// room is the server's memory that is left for this rack.
	room int
}

type entry struct {
	name    name
	run     *Run
	cost    int
	expires time.Time
}

// NewShelf returns an empty shelf.
func NewShelf() *Shelf {
	return &Shelf{runs: map[name]*entry{}, plain: rack{room: 1 << 20}, rich: rack{room: 12 << 20}}
}

// Add takes over run. cut says that its reply left some output out.
func (s *Shelf) Add(caller, id string, run *Run, cut bool) {
	e := &entry{name{caller, id}, run, run.memory(), time.Now().Add(Lifetime)}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.plain
	if cut || len(run.files) > 0 {
		r = &s.rich
	}
	for r.room < e.cost && s.dropOldest(r) {
	}
	r.room -= e.cost
	r.entries.PushBack(e)
	s.runs[e.name] = e
	if s.expiry == nil {
		s.expiry = time.AfterFunc(Lifetime, s.expire)
	}
}

// Get returns a run that the caller must Release, or nil.
func (s *Shelf) Get(caller, id string) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.runs[name{caller, id}]
	if e == nil {
		return nil
	}
	return e.run.Hold()
}

// Reclaim lets the oldest run go, and reports whether there was one.
func (s *Shelf) Reclaim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dropOldest(&s.rich) || s.dropOldest(&s.plain)
}

// Close lets every run go.
func (s *Shelf) Close() {
	for s.Reclaim() {
	}
	s.expire()
}

func (s *Shelf) dropOldest(r *rack) bool {
	oldest := r.entries.Front()
	if oldest == nil {
		return false
	}
	e := r.entries.Remove(oldest).(*entry)
	r.room += e.cost
	delete(s.runs, e.name)
	e.run.Release()
	return true
}

func (s *Shelf) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := Lifetime
	for _, r := range []*rack{&s.plain, &s.rich} {
		for r.entries.Len() > 0 {
			if left := time.Until(r.entries.Front().Value.(*entry).expires); left > 0 {
				next = min(next, left)
				break
			}
			s.dropOldest(r)
		}
	}
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.expiry = nil; len(s.runs) > 0 {
		s.expiry = time.AfterFunc(max(next, time.Second), s.expire)
	}
}

// Package output holds the output and files of finished runs for a while, so that
// they can be read afterwards.
package output

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// Lifetime is how long a run stays, unless a budget needs its space sooner.
const Lifetime = 15 * time.Minute

// richRoom is the server's memory for runs that have files or were cut.
const richRoom = 12 << 20

// A Store holds runs by caller and id, and lets the oldest go first.
//
// Runs whose reply already said everything have a budget of their own, so that
// a stream of them cannot push out a file that somebody is about to read.
type Store struct {
	mu          sync.Mutex
	runs        map[name]*entry
	plain, rich group
	// expiry is set for the oldest run, and stopped when there is none.
	expiry *time.Timer
	// reserved is how much of FileBudget is taken, also by runs that are not on the store.
	reserved atomic.Int64
}

type name struct{ caller, id string }

type group struct {
	entries list.List
	// room is the server's memory that is left for this group.
	room int
}

type entry struct {
	name name
	// run is nil once it has been evicted.
	run           *Record
	cost          int
	used, expires time.Time
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{runs: map[name]*entry{}, plain: group{room: 1 << 20}, rich: group{room: richRoom}}
}

// Add takes over run. cut says that its reply left some output out.
func (s *Store) Add(caller, id string, run *Record, cut bool) {
	now := time.Now()
	// One run with a vast list of files must not push out all the others, nor go with the next.
	e := &entry{name{caller, id}, run, min(run.memory(), richRoom/3), now, now.Add(Lifetime)}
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
func (s *Store) Get(caller, id string) *Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.runs[name{caller, id}]
	if e == nil || e.run == nil {
		return nil
	}
	e.used = time.Now()
	return e.run.Hold()
}

// Evicted reports whether a run is known to have gone early, for its space on disk.
func (s *Store) Evicted(caller, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.runs[name{caller, id}]
	return e != nil && e.run == nil
}

// Close lets every run go.
func (s *Store) Close() {
	s.mu.Lock()
	for s.dropOldest(&s.rich) || s.dropOldest(&s.plain) {
	}
	s.mu.Unlock()
	s.expire()
}

func (s *Store) dropOldest(r *group) bool {
	oldest := r.entries.Front()
	if oldest == nil {
		return false
	}
	e := r.entries.Remove(oldest).(*entry)
	r.room += e.cost
	delete(s.runs, e.name)
	e.evict()
	return true
}

func (e *entry) evict() {
	if e.run != nil {
		e.run.Release()
		e.run = nil
	}
}

func (s *Store) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := Lifetime
	for _, r := range []*group{&s.plain, &s.rich} {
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

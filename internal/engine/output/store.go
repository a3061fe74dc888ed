// Package output holds the output and files of finished runs for a while, so that
// they can be read afterwards.
package output

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Lifetime is how long a run stays, unless a budget needs its space sooner.
const Lifetime = 15 * time.Minute

// A Kind says how likely a run is to be asked for. Each has memory of its own, so that
// a stream of plain runs cannot push out a file that somebody is about to read.
type Kind int

// They are in the order in which runs give up their room on disk.
const (
	// Plain is a run whose reply said everything.
	Plain Kind = iota
	// Repeatable is a plain run whose caller asks again if the reply is lost.
	Repeatable
	// Rich is a run that has files, or whose reply was cut.
	Rich
	// Awaited is a run that ended after its reply.
	Awaited
)

// rooms has the server's memory for each kind.
var rooms = [...]int{Plain: 2 << 20, Repeatable: 16 << 20, Rich: 16 << 20, Awaited: 64 << 20}

// A Store holds runs by caller and id. To make room it lets go the oldest of the caller that has most.
type Store struct {
	mu     sync.Mutex
	runs   map[name]*entry
	groups [len(rooms)]group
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
	// held is how much of it each caller has taken.
	held map[string]int
}

type entry struct {
	name name
	// run is nil once it has been evicted.
	run           *Record
	cost          int
	used, expires time.Time
	// place is its element in the group's entries.
	group *group
	place *list.Element
}

// NewStore returns an empty store.
func NewStore() *Store {
	s := &Store{runs: map[name]*entry{}}
	for kind, room := range rooms {
		s.groups[kind].room, s.groups[kind].held = room, map[string]int{}
	}
	return s
}

// Add takes over run. One with files must be Rich or Awaited.
func (s *Store) Add(caller, id string, run *Record, kind Kind) {
	now := time.Now()
	// One run with a vast list of files must not push out all the others, nor go with the next.
	e := &entry{name: name{caller, id}, run: run, cost: min(run.memory(), rooms[kind]/3), used: now, expires: now.Add(Lifetime)}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.groups[kind]
	for r.room < e.cost {
		s.drop(r, r.oldestOfLargest())
	}
	r.room -= e.cost
	r.held[caller] += e.cost
	e.group, e.place = r, r.entries.PushBack(e)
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

// Remove lets a run go, if it is there.
func (s *Store) Remove(caller, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.runs[name{caller, id}]; e != nil {
		s.drop(e.group, e.place)
	}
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
	for kind := range s.groups {
		for r := &s.groups[kind]; r.entries.Len() > 0; {
			s.drop(r, r.entries.Front())
		}
	}
	s.mu.Unlock()
	s.expire()
}

// oldestOfLargest finds the oldest run of the caller that has most. The group must not be empty.
func (r *group) oldestOfLargest() *list.Element {
	most, element := slices.Max(slices.Collect(maps.Values(r.held))), r.entries.Front()
	for r.held[element.Value.(*entry).name.caller] < most {
		element = element.Next()
	}
	return element
}

func (s *Store) drop(r *group, element *list.Element) {
	e := r.entries.Remove(element).(*entry)
	r.room += e.cost
	if r.held[e.name.caller] -= e.cost; r.held[e.name.caller] == 0 {
		delete(r.held, e.name.caller)
	}
	delete(s.runs, e.name)
	e.evict()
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
	for kind := range s.groups {
		for r := &s.groups[kind]; r.entries.Len() > 0; {
			if left := time.Until(r.entries.Front().Value.(*entry).expires); left > 0 {
				next = min(next, left)
				break
			}
			s.drop(r, r.entries.Front())
		}
	}
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.expiry = nil; len(s.runs) > 0 {
		s.expiry = time.AfterFunc(max(next, time.Second), s.expire)
	}
}

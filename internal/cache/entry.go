package cache

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// An Entry is a published folder. No process evicts it until it is released.
type Entry struct {
	Dir string

	store *Store
	name  name
	hold  *flock.Flock
}

// Release lets the entry be evicted. It may be called twice, and on nil.
func (e *Entry) Release() {
	if e != nil {
		unlock(e.hold)
	}
}

// Damaged measures the entry now, as is worth doing when a use of it has
// failed. If it is damaged, the next Fill replaces it.
func (e *Entry) Damaged() bool {
	e.store.forget(e.name)
	again, ok := e.store.Get(e.name.area, e.name.key)
	again.Release()
	return !ok
}

type name struct {
	area Area
	key  string
}

func (n name) String() string { return string(n.area) + "-" + n.key }

func (n name) valid() bool {
	return slices.Contains(Areas(), n.area.Kind()) && n.key != "" && !strings.ContainsAny(n.key, `./\:`)
}

// parseName reads the name of a record, a lock or a folder in work.
func parseName(file string) (name, bool) {
	file, _, _ = strings.Cut(file, ".")
	area, key, _ := strings.Cut(file, "-")
	n := name{Area(area), key}
	return n, n.valid()
}

// record is what the host knows of an entry. It lies where no sandbox can write.
type record struct {
	Language string `json:"language"`
	treeSize
}

func (s *Store) recordPath(n name) string { return s.path("records", n.String()) }

func (s *Store) readRecord(n name) (r record, ok bool) {
	data, err := os.ReadFile(s.recordPath(n))
	return r, err == nil && json.Unmarshal(data, &r) == nil
}

// Get holds the entry under key, if it is there and undamaged.
func (s *Store) Get(area Area, key string) (*Entry, bool) {
	n := name{area, key}
	if !n.valid() {
		return nil, false
	}
	hold := flock.New(s.recordPath(n), flock.SetFlag(os.O_RDONLY))
	if locked, _ := hold.TryRLock(); !locked {
		return nil, false
	}
	entry := &Entry{Dir: s.Path(area, key), store: s, name: n, hold: hold}
	if r, ok := s.readRecord(n); !ok || !linked(hold) || !s.intact(n, r.treeSize) {
		entry.Release()
		return nil, false
	}
	now := time.Now()
	_ = os.Chtimes(hold.Path(), now, now) // at worst it is evicted early
	return entry, true
}

const (
	// smallEntry is the most files that are measured on every hit.
	smallEntry = 32
	// recheckDelayPerFile spaces the measurements of a large entry, so that they take about 1% of a core.
	recheckDelayPerFile = 500 * time.Microsecond
)

// verification remembers that a large entry was found whole.
type verification struct {
	treeSize treeSize
	due      time.Time
}

// intact says whether an entry still has the files and bytes that it was
// published with. A large one is measured on this process's first use, and
// after that behind the hits.
func (s *Store) intact(n name, want treeSize) bool {
	dir := s.Path(n.area, n.key)
	matches := func() bool {
		got, err := measure(dir)
		return err == nil && got == want
	}
	if want.Files <= smallEntry {
		return matches()
	}
	if _, err := os.Lstat(dir); err != nil {
		return false
	}
	next := verification{want, time.Now().Add(time.Duration(want.Files) * recheckDelayPerFile)}
	s.mu.Lock()
	last := s.verified[n]
	if last.treeSize == want && time.Now().After(last.due) && s.ctx.Err() == nil {
		s.verified[n] = next
		s.running.Go(func() {
			if !matches() {
				s.forget(n)
			}
		})
	}
	s.mu.Unlock()
	if last.treeSize == want {
		return true
	}
	if !matches() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verified[n] = next
	return true
}

// forget makes the next use of an entry measure it first.
func (s *Store) forget(n name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.verified, n)
}

package output

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

const (
	// FileBudget is the disk that the files of all runs share.
	FileBudget = 1 << 30
	// StoreBudget also has room that files cannot take, for the output of running programs.
	StoreBudget = FileBudget + 256<<20
	// grace is how long after its result or a read a run's caller may be expected to read on.
	grace = time.Minute
)

// reserve takes the largest of sizes, which rise, for which room can be made, and returns
// it or 0. It evicts nothing unless that helps, so runs that compete cannot all lose.
func (s *Store) reserve(caller string, sizes ...int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted, free := sizes[len(sizes)-1], FileBudget-s.reserved.Load()
	if wanted <= free {
		s.reserved.Add(wanted)
		return wanted
	}
	victims := s.evictable(caller, wanted)
	for _, e := range victims {
		free += e.run.pack.reserved.Load()
	}
	fitting, _ := slices.BinarySearch(sizes, free+1)
	if fitting == 0 {
		return 0
	}
	size := sizes[fitting-1]
	for _, e := range slices.Backward(victims) {
		if held := e.run.pack.reserved.Load(); free-held >= size {
			free -= held
		} else {
			e.evict()
		}
	}
	s.reserved.Add(size)
	return size
}

// evictable lists the runs that may go for a caller's new files, in the order that they
// should: those of the caller with the most, and of those the oldest.
func (s *Store) evictable(caller string, wanted int64) (victims []*entry) {
	held := map[string]int64{caller: wanted}
	for e := range s.entries(Rich, Awaited) {
		if e.run != nil && len(e.run.files) > 0 {
			held[e.name.caller] += e.run.pack.reserved.Load()
			victims = append(victims, e)
		}
	}
	victims = slices.DeleteFunc(victims, func(e *entry) bool {
		// Grace is not for a caller who has more than the one that asks.
		awaited := e.name.caller != caller && time.Since(e.used) < grace && held[e.name.caller] <= held[caller]
		return awaited || !e.idle()
	})
	slices.SortStableFunc(victims, func(a, b *entry) int { return cmp.Compare(held[b.name.caller], held[a.name.caller]) })
	return victims
}

// idle says that nobody is writing or reading the run, so that evicting it frees its space.
func (e *entry) idle() bool { return e.run != nil && e.run.holders.Load() == 1 }

// Reclaim evicts the oldest run that gives the store room, and reports whether there was one.
func (s *Store) Reclaim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.entries(Plain, Repeatable, Rich, Awaited) {
		if e.idle() && e.run.onDisk() {
			e.evict()
			return true
		}
	}
	return false
}

// entries gives the runs of each kind in turn, the oldest first.
func (s *Store) entries(kinds ...Kind) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, kind := range kinds {
			for element := s.groups[kind].entries.Front(); element != nil; element = element.Next() {
				if !yield(element.Value.(*entry)) {
					return
				}
			}
		}
	}
}

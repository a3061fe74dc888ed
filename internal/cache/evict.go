package cache

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Item describes one entry.
type Item struct {
	Area     Area
	Key      string
	Language string
	// Size is the space that it takes on disk, closely estimated.
	Size int64
	Used time.Time
}

// List describes every entry, least recently used first. One whose record is
// lost or damaged has no language, and comes before all others.
func (s *Store) List() []Item {
	names := map[name]bool{}
	for _, file := range list(s.path("records")) {
		if n, ok := parseName(file); ok {
			names[n] = true
		}
	}
	for _, area := range s.areas() {
		for _, key := range list(s.path(string(area))) {
			if n := (name{area, key}); n.valid() {
				names[n] = true
			}
		}
	}
	items := make([]Item, 0, len(names))
	for n := range names {
		item := Item{Area: n.area, Key: n.key}
		r, ok := s.readRecord(n)
		if info, err := os.Lstat(s.recordPath(n)); ok && err == nil {
			item.Language, item.Used = r.Language, info.ModTime()
		} else {
			r.treeSize, _ = measure(s.Path(n.area, n.key))
		}
		item.Size = r.disk()
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return a.Used.Compare(b.Used) })
	return items
}

// Keys lists, in order, the keys of an area that start with prefix.
func (s *Store) Keys(area Area, prefix string) []string {
	keys := slices.DeleteFunc(list(s.path(string(area))), func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	return keys
}

// Clear removes the entries that match. It returns those that went, and those that stay because they are in use.
func (s *Store) Clear(match func(Item) bool) (removed, inUse []Item, err error) {
	if _, err := s.ensure(); err != nil {
		return nil, nil, err
	}
	s.sweep(name{})
	for _, item := range s.List() {
		if !match(item) {
			continue
		}
		switch gone, err := s.Remove(item.Area, item.Key); {
		case err != nil:
			return removed, inUse, fmt.Errorf("clearing the cache: %w", err)
		case gone:
			removed = append(removed, item)
		default:
			inUse = append(inUse, item)
		}
	}
	return removed, inUse, nil
}

// reserve evicts until size more bytes fit, then runs publish. A running total
// spares most fills a listing of the store. It errs upwards, and each listing corrects it.
func (s *Store) reserve(size int64, publish func() error) error {
	lock := flock.New(s.path("usage.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer unlock(lock)
	usage, err := os.OpenFile(s.path("usage"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer usage.Close()
	var digits [20]byte
	length, _ := usage.Read(digits[:])
	total, err := strconv.ParseInt(strings.TrimSpace(string(digits[:length])), 10, 64)
	if err != nil || total+size > s.size {
		items := s.List()
		if total = sum(items); total+size > s.size {
			// A tenth to spare keeps a full cache from being listed on every fill.
			total -= s.evict(items, total+size-s.size/10*9)
		}
	}
	if _, err := usage.WriteAt(fmt.Appendf(nil, "%20d", total+size), 0); err != nil {
		return err
	}
	return publish()
}

// makeRoom answers a full disk by evicting half of the store. It says whether anything went.
func (s *Store) makeRoom() bool {
	s.sweep(name{})
	items := s.List()
	return s.evict(items, sum(items)/2) > 0
}

// evict removes items in order until it has freed the bytes wanted, and returns what it freed.
func (s *Store) evict(items []Item, want int64) (freed int64) {
	for _, item := range items {
		if freed >= want {
			break
		}
		if gone, _ := s.Remove(item.Area, item.Key); gone {
			freed += item.Size
		}
	}
	return freed
}

func sum(items []Item) (size int64) {
	for _, item := range items {
		size += item.Size
	}
	return size
}

// Remove removes an entry, unless some process holds or fills it.
func (s *Store) Remove(area Area, key string) (gone bool, err error) {
	n := name{area, key}
	if !n.valid() {
		return false, fmt.Errorf("%q is not a cache key", n)
	}
	claim, err := s.tryClaim(n)
	if claim == nil {
		return false, err
	}
	defer unlockAndRemove(claim)
	hold := flock.New(s.recordPath(n), flock.SetFlag(os.O_RDONLY))
	if locked, err := hold.TryLock(); !locked && !os.IsNotExist(err) {
		return false, err
	}
	s.forget(n)
	work := s.workPath(n)
	err = os.Rename(s.Path(n.area, n.key), work)
	if err != nil && !os.IsNotExist(err) {
		// A full disk may have no room for the new name. Half an entry fails its next check.
		work = s.Path(n.area, n.key)
	}
	unlockAndRemove(hold)
	return true, removeTree(work)
}

// sweep removes what dead processes left. The caller may have claimed one name.
func (s *Store) sweep(claimed name) {
	left := map[name][]string{}
	for _, file := range list(s.path("locks")) {
		if n, ok := parseName(file); ok {
			left[n] = nil
		}
	}
	for _, file := range list(s.path("work")) {
		if n, ok := parseName(file); ok {
			left[n] = append(left[n], file)
		}
	}
	for n, files := range left {
		claim, _ := s.tryClaim(n)
		if claim == nil && n != claimed {
			continue
		}
		for _, file := range files {
			_ = removeTree(s.path("work", file)) // the next sweep tries again
		}
		if claim != nil {
			unlockAndRemove(claim)
		}
	}
}

package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"golang.org/x/time/rate"
)

// leastWarmPlaces is how many callers' policies may keep sandboxes warm on a server with few slots.
const leastWarmPlaces = 8

// warmPlaces bounds the policies that keep sandboxes warm, besides the server's own. The others start theirs cold.
type warmPlaces struct {
	most int
	// turnover bounds the evictions, since a new holder's fork servers cost more than a few cold starts.
	turnover *rate.Limiter
	// evict destroys the warm sandboxes of the policy with that key.
	evict func(key string)

	mu sync.Mutex
	// own is the key of the server's policy.
	own string
	// lastCall has the key of each policy in force, with the number of its latest call. It is nil where any is in force.
	lastCall map[string]uint64
	calls    uint64
	holders  map[string]bool
}

func newWarmPlaces(most int, own string, evict func(key string)) *warmPlaces {
	return &warmPlaces{most: most, own: own, evict: evict, turnover: rate.NewLimiter(1, most)}
}

// note counts a call. Its policy gets the place of another that has had no call since this one's last,
// so callers who take turns do not evict each other, and a busy one is warm from its second call.
func (w *warmPlaces) note(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	previous, inForce := w.lastCall[key]
	if !inForce || key == w.own {
		return
	}
	w.calls++
	w.lastCall[key] = w.calls
	if !w.holders[key] && len(w.holders) >= w.most {
		idlest := slices.MinFunc(slices.Collect(maps.Keys(w.holders)), func(a, b string) int {
			return cmp.Compare(w.lastCall[a], w.lastCall[b])
		})
		if previous < w.lastCall[idlest] || !w.turnover.Allow() {
			return
		}
		delete(w.holders, idlest)
		w.evict(idlest)
	}
	w.holders[key] = true
}

func (w *warmPlaces) holds(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastCall == nil || key == w.own || w.holders[key]
}

// limitTo evicts every policy that is not in the set.
func (w *warmPlaces) limitTo(set policySet) {
	w.mu.Lock()
	defer w.mu.Unlock()
	lastCall, holders := map[string]uint64{}, map[string]bool{}
	for _, p := range set {
		lastCall[p.key] = w.lastCall[p.key]
	}
	own := set[""].key
	// The old server's policy comes last: it may now be a caller's, and then keeps its sandboxes if there is a place.
	for _, key := range append(slices.Collect(maps.Keys(w.holders)), w.own) {
		switch _, inForce := lastCall[key]; {
		case key == own:
		case inForce && len(holders) < w.most:
			holders[key] = true
		default:
			w.evict(key)
		}
	}
	w.own, w.lastCall, w.holders = own, lastCall, holders
}

package engine

import (
	"container/list"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
)

// What one caller's long runs may hold. No open request bounds them, and tests are never refused by the queue.
const (
	// MaxLongRuns counts those that have not ended.
	MaxLongRuns     = 1024
	maxLongRunBytes = 8 * MaxRequestBytes
	// maxKeys takes about 12 MiB. The oldest key goes first.
	maxKeys = 50_000
)

// A Key lets a caller repeat a call without running it twice.
type Key struct {
	// Name is the caller's, and empty where it gave none.
	Name string
	// Request tells a repeat from another call with that name.
	Request [sha256.Size]byte
}

// errRepeated stands as the refusal of a call that gets an earlier call's result.
var errRepeated = errors.New("the call repeats an earlier one")

// longRuns finds an Engine's long runs by id and by key.
type longRuns struct {
	results *output.Store

	mu      sync.Mutex
	running map[sessionName]*longRun
	// justEnded have ended within collectGrace, after a reply with no result.
	justEnded map[*longRun]bool
	callers   map[string]*callerRuns
}

type callerRuns struct {
	runs, bytes int
	keys        map[[sha256.Size]byte]*usedKey
	// ended has the keys of the runs that have ended, the oldest first.
	ended  list.List
	expiry *time.Timer
}

type usedKey struct {
	name, request [sha256.Size]byte
	// id is empty for a key that was stopped before its request came.
	id      string
	expires time.Time
}

func newLongRuns(results *output.Store) *longRuns {
	return &longRuns{
		results: results, running: map[sessionName]*longRun{}, justEnded: map[*longRun]bool{}, callers: map[string]*callerRuns{},
	}
}

// of needs the lock.
func (all *longRuns) of(caller string) *callerRuns {
	if all.callers[caller] == nil {
		all.callers[caller] = &callerRuns{keys: map[[sha256.Size]byte]*usedKey{}}
	}
	return all.callers[caller]
}

// begin starts the job's run. For a repeat it returns the earlier one, with errRepeated. The run's record is held.
func (all *longRuns) begin(job *Job, start func() *longRun) (*longRun, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	caller, key := job.Options.Caller, job.Options.Key
	c, name := all.of(caller), sha256.Sum256([]byte(key.Name))
	switch used := c.keys[name]; {
	case used != nil && used.id == "":
		return nil, Refuse(ErrNotFound, "this Idempotency-Key was stopped before its request came; a new key runs it")
	case used != nil && used.request != key.Request:
		return nil, Refuse(ErrKeyReused, "this Idempotency-Key came with another request before; give each request its own")
	case used != nil:
		if l := all.findLocked(sessionName{caller, used.id}); l != nil {
			return l, errRepeated
		}
		return nil, Refuse(ErrNotFound, "the request with this Idempotency-Key has run, and its result was removed "+
			"to make room for later ones; a new key runs it again")
	case job.Wait > 0 && job.Options.NoNewLongRuns:
		return nil, Refuse(ErrUnavailable, "this server is stopping, and starts no more long runs; try again shortly")
	case c.runs >= MaxLongRuns || c.bytes+job.heldBytes() > maxLongRunBytes:
		return nil, Refuse(ErrBusy, "busy: too many of your runs are unfinished; try again when some have ended")
	}
	l := start()
	all.running[l.name] = l
	c.runs, c.bytes = c.runs+1, c.bytes+job.heldBytes()
	if key.Name != "" {
		c.keys[name] = &usedKey{name: name, request: key.Request, id: l.name.id}
	}
	return l, nil
}

// end is called once the result store has the run, if it is to have it.
func (all *longRuns) end(l *longRun, job *Job, forgetKey bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if delete(all.running, l.name); l.announced.Load() {
		all.justEnded[l] = true
		time.AfterFunc(collectGrace, func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			delete(all.justEnded, l)
		})
	}
	c := all.callers[l.name.caller]
	c.runs, c.bytes = c.runs-1, c.bytes-job.heldBytes()
	switch used := c.keys[sha256.Sum256([]byte(job.Options.Key.Name))]; {
	case used == nil:
	case forgetKey:
		delete(c.keys, used.name)
	default:
		all.retire(c, used)
	}
}

// retire starts the time for which a key is remembered. It needs the lock.
func (all *longRuns) retire(c *callerRuns, used *usedKey) {
	used.expires = time.Now().Add(output.Lifetime)
	c.ended.PushBack(used)
	all.expireKeys(c)
}

// expireKeys needs the lock.
func (all *longRuns) expireKeys(c *callerRuns) {
	for oldest := c.ended.Front(); oldest != nil; oldest = c.ended.Front() {
		used := oldest.Value.(*usedKey)
		if left := time.Until(used.expires); left > 0 && c.ended.Len() <= maxKeys {
			if c.expiry == nil {
				c.expiry = time.AfterFunc(left+time.Second, func() {
					all.mu.Lock()
					defer all.mu.Unlock()
					c.expiry = nil
					all.expireKeys(c)
				})
			}
			return
		}
		delete(c.keys, used.name)
		c.ended.Remove(oldest)
	}
}

// find returns a run with its record held, or nil.
func (all *longRuns) find(caller, id string) *longRun {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.findLocked(sessionName{caller, id})
}

func (all *longRuns) findLocked(name sessionName) *longRun {
	if l := all.running[name]; l != nil {
		l.record.Hold()
		return l
	}
	record := all.results.Get(name.caller, name.id)
	if record == nil {
		return nil
	}
	l, _ := record.Summary.Load().(*longRun)
	if l == nil {
		record.Release()
	}
	return l
}

func (all *longRuns) list() []*longRun {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.running))
}

// KnowsKey says whether a call with that key would be a repeat here.
func (e *Engine) KnowsKey(caller, key string) bool {
	e.longRuns.mu.Lock()
	defer e.longRuns.mu.Unlock()
	c := e.longRuns.callers[caller]
	return c != nil && c.keys[sha256.Sum256([]byte(key))] != nil
}

// RunToStop returns the id of the run with that key, which must not be empty. A stop can overtake its
// request, so a key that has no run is barred from starting one.
func (e *Engine) RunToStop(caller, key string) (id string, err error) {
	all := e.longRuns
	all.mu.Lock()
	defer all.mu.Unlock()
	c, name := all.of(caller), sha256.Sum256([]byte(key))
	used := c.keys[name]
	if used == nil {
		used = &usedKey{name: name}
		c.keys[name] = used
		all.retire(c, used)
	}
	if used.id == "" {
		return "", Refuse(ErrNotFound, "no run has this Idempotency-Key, and none will start with it")
	}
	return used.id, nil
}

// collectGrace is how long a stopping server keeps a result for a caller that polls.
const collectGrace = 5 * time.Second

// AwaitLongRuns returns when those that are running now have ended, and their callers have had time to get the results.
func (e *Engine) AwaitLongRuns() {
	for _, l := range e.longRuns.list() {
		<-l.done
	}
	for e.longRuns.anyUncollected() {
		time.Sleep(collectGrace / 100)
	}
}

func (all *longRuns) anyUncollected() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for l := range all.justEnded {
		if !l.collected.Load() {
			return true
		}
	}
	return false
}

// heldBytes is the memory that the job keeps in use: its long strings lie within the buffer that they came in.
func (job *Job) heldBytes() int { return max(job.Size, job.Options.RequestBytes) }

package script

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/script/analysis"
)

const (
	maxIdle  = 4
	idleTime = 5 * time.Minute
)

// An Analyzer keeps esbuild's sandboxes warm. They run none of a caller's code,
// so each serves many calls, one at a time.
type Analyzer struct {
	closing sync.WaitGroup

	mu     sync.Mutex
	idle   []*worker
	closed bool
}

// New returns an Analyzer that has started nothing yet.
func New() *Analyzer { return &Analyzer{} }

// Close ends the idle sandboxes. One in use ends with its call.
func (a *Analyzer) Close() {
	a.mu.Lock()
	a.closed = true
	for len(a.idle) > 0 {
		a.discard(a.remove(0))
	}
	a.mu.Unlock()
	a.closing.Wait()
}

func (a *Analyzer) analyze(ctx context.Context, rt *language.Runtime, request analysis.Request) (analysis.Reply, error) {
	w := a.take(rt)
	if w == nil {
		var err error
		if w, err = startWorker(ctx, rt); err != nil {
			return analysis.Reply{}, err
		}
	}
	reply, err := w.analyze(ctx, request)
	if err != nil || !a.keep(w) {
		w.box.Close()
	}
	return reply, err
}

// take returns the live worker for rt that was used last, so that the others expire.
func (a *Analyzer) take(rt *language.Runtime) *worker {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, w := range slices.Backward(a.idle) {
		if w.backend == rt.Backend && w.alive() {
			return a.remove(i)
		}
	}
	return nil
}

func (a *Analyzer) keep(w *worker) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return false
	}
	if len(a.idle) == maxIdle {
		a.discard(a.remove(0))
	}
	a.idle = append(a.idle, w)
	w.expiry = time.AfterFunc(idleTime, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if i := slices.Index(a.idle, w); i >= 0 {
			a.discard(a.remove(i))
		}
	})
	return true
}

func (a *Analyzer) remove(i int) *worker {
	w := a.idle[i]
	w.expiry.Stop()
	a.idle = slices.Delete(a.idle, i, i+1)
	return w
}

func (a *Analyzer) discard(w *worker) { a.closing.Go(func() { w.box.Close() }) }

package engine

import (
	"sync"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// maxBetweenCalls is far less than a call's own output may be, since idle sessions hold it in the spool that all runs share.
const maxBetweenCalls = 1 << 20

// background keeps what a session prints that is no call's own output, until a reply takes it.
type background struct {
	store *spool.Store

	mu sync.Mutex
	// kept is nil while there is nothing.
	kept *spool.Buffer
}

func (b *background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.kept == nil {
		b.kept = b.store.NewBuffer(maxBetweenCalls)
	}
	return b.kept.Write(p)
}

// take returns what has been kept, or nil. The caller must release it.
func (b *background) take() (kept *spool.Buffer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept, b.kept = b.kept, nil
	return kept
}

// close gives the space back. The buffer that stays ignores a write that was already on its way.
func (b *background) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.kept == nil {
		b.kept = b.store.NewBuffer(0)
	}
	b.kept.Release()
}

// collectBackground ends a cell's own output, and takes what its session has printed besides. err is that of execute.
func (r *Run) collectBackground(err error) {
	if r.session == nil {
		return
	}
	// Nobody may read the reply to a call that was cancelled or refused, so the next gets it, if there can be one.
	if err == nil || Blame(err).Err == nil || r.lease != nil && r.lease.box.Err() != nil {
		if kept := r.session.background.take(); kept != nil {
			r.output.BetweenCalls = kept
		}
	}
	// This comes second, so that a reply never has what was printed after its call's own output.
	if r.lease != nil && r.lease.driver != nil {
		r.lease.driver.Redirect(nil, nil)
	}
}

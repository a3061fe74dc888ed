package cache

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 20 * time.Millisecond

// tryClaim takes the right to fill or remove an entry. It returns nil when another has it.
func (s *Store) tryClaim(n name) (*flock.Flock, error) {
	for {
		claim := flock.New(s.path("locks", n.String()))
		if locked, err := claim.TryLock(); !locked {
			return nil, err
		}
		if linked(claim) {
			return claim, nil
		}
		unlock(claim)
	}
}

// claim waits for the right to fill an entry. It calls waiting once if another has it.
func (s *Store) claim(ctx context.Context, n name, waiting func()) (*flock.Flock, error) {
	for first := true; ; first = false {
		if _, err := s.ensure(); err != nil {
			return nil, err
		}
		if claim, err := s.tryClaim(n); claim != nil || err != nil {
			return claim, err
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// linked says whether a lock's path still names the file that was locked. Its
// last holder may have removed it between our open and our lock.
func linked(lock *flock.Flock) bool {
	held, err := lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(lock.Path())
	return err == nil && os.SameFile(held, named)
}

// unlockAndRemove removes a lock's file without letting two hold it.
func unlockAndRemove(lock *flock.Flock) {
	failed := linked(lock) && os.Remove(lock.Path()) != nil
	unlock(lock)
	// Windows removes no open file, which there makes this second try safe.
	if failed {
		_ = os.Remove(lock.Path())
	}
}

func unlock(lock *flock.Flock) { _ = lock.Unlock() }

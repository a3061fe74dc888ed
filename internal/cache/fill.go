package cache

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/sandpit/sandpit/internal/progress"
)

// ErrClosed is returned by fills that the store's Close ended or came before.
var ErrClosed = errors.New("the cache is closed")

// A FillFunc writes an entry's files into dir, an empty folder that is moved to
// Store.Path afterwards. Any sandbox that can write dir must have ended when it
// returns. Its context has the first caller's values but no deadline, and ends
// only when the store is closed.
type FillFunc func(ctx context.Context, dir string) error

// A flight is one fill, with the callers in this process that wait for it.
type flight struct {
	done chan struct{}
	// entry keeps the result from eviction until every caller has its own hold.
	entry *Entry
	made  bool
	err   error

	mu      sync.Mutex
	callers map[*context.Context]struct{}
	latest  string
}

// Fill holds the entry under key, running fill first if no process has. made is
// true for the one caller whose fill ran. When ctx ends the caller leaves, and
// the fill goes on for whoever asks next. A failed fill leaves nothing, and its
// error goes to all who waited for it in this process.
func (s *Store) Fill(ctx context.Context, area Area, language, key string, fill FillFunc) (entry *Entry, made bool, err error) {
	n := name{area, key}
	if !n.valid() {
		return nil, false, fmt.Errorf("%q is not a cache key", n)
	}
	// Another round is needed only when the cache is deleted just after the fill.
	for range 3 {
		if entry, ok := s.Get(area, key); ok {
			return entry, made, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		if entry, made, err = s.await(ctx, n, language, fill); entry != nil || err != nil {
			return entry, made, err
		}
	}
	return nil, false, fmt.Errorf("new entries keep vanishing from %s; choose a --cache-dir that nothing else cleans", s.root)
}

func (s *Store) await(ctx context.Context, n name, language string, fill FillFunc) (*Entry, bool, error) {
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return nil, false, ErrClosed
	}
	f, joined := s.flights[n]
	if !joined {
		f = &flight{done: make(chan struct{}), callers: map[*context.Context]struct{}{}}
		s.flights[n] = f
	}
	f.mu.Lock()
	f.callers[&ctx] = struct{}{}
	latest := f.latest
	f.mu.Unlock()
	if !joined {
		s.running.Go(func() { s.runFlight(ctx, f, n, language, fill) })
	}
	s.mu.Unlock()
	defer f.leave(&ctx)
	if latest != "" {
		progress.Report(ctx, "%s", latest)
	}

	select {
	case <-ctx.Done():
		return nil, false, ctx.Err()
	case <-f.done:
	}
	if f.err != nil {
		return nil, false, f.err
	}
	entry, _ := s.Get(n.area, n.key)
	return entry, f.made && !joined, nil
}

func (s *Store) runFlight(ctx context.Context, f *flight, n name, language string, fill FillFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	ctx = progress.With(ctx, f.report)

	f.entry, f.made, f.err = s.fillWithRetry(ctx, n, language, fill)
	if f.err != nil && s.ctx.Err() != nil {
		f.err = ErrClosed
	}
	s.mu.Lock()
	delete(s.flights, n)
	s.mu.Unlock()
	close(f.done)
	f.leave(nil)
}

// report sends progress to the callers that still wait.
func (f *flight) report(message string) {
	f.mu.Lock()
	f.latest = message
	callers := make([]context.Context, 0, len(f.callers))
	for ctx := range f.callers {
		callers = append(callers, *ctx)
	}
	f.mu.Unlock()
	for _, ctx := range callers {
		progress.Report(ctx, "%s", message)
	}
}

func (f *flight) leave(caller *context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.callers, caller)
	select {
	case <-f.done:
		if len(f.callers) == 0 {
			f.entry.Release()
		}
	default:
	}
}

var errDiskFull = errors.New("the cache's disk is full; free some space or choose another --cache-dir")

// fillWithRetry fills and publishes an entry, unless another process does so first.
func (s *Store) fillWithRetry(ctx context.Context, n name, language string, fill FillFunc) (entry *Entry, made bool, err error) {
	defer func() {
		// No caller's recover covers this goroutine.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("filling the cache: panic: %v", fault)
		}
	}()
	for tries := 1; ; tries++ {
		generation := s.Generation()
		entry, made, err = s.fillOnce(ctx, n, language, fill)
		switch {
		// A fill within this one has already tried to make room.
		case err == nil || ctx.Err() != nil || errors.Is(err, errDiskFull):
			return entry, made, err
		case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
			if tries > 1 || !s.makeRoom() {
				return nil, false, fmt.Errorf("%w: %w", errDiskFull, err)
			}
		case tries > 1 || s.Generation() == generation:
			return nil, false, err
		}
	}
}

func (s *Store) fillOnce(ctx context.Context, n name, language string, fill FillFunc) (*Entry, bool, error) {
	claim, err := s.claim(ctx, n, func() { progress.Report(ctx, "Waiting for another Sandpit process that does the same work") })
	if err != nil {
		return nil, false, err
	}
	defer unlockAndRemove(claim)
	if entry, ok := s.Get(n.area, n.key); ok {
		return entry, false, nil
	}
	s.sweep(n)

	// The folder around dir stays the host's, so a sandbox cannot swap dir for a link.
	work := s.workPath(n)
	defer func() { _ = removeTree(work) }() // what is left goes in a later sweep
	dir := filepath.Join(work, "new")
	if err := errors.Join(makeFolder(work, 0o711), makeFolder(dir, 0o700)); err != nil {
		return nil, false, err
	}
	if err := fill(ctx, dir); err != nil {
		return nil, false, err
	}
	if !linked(claim) {
		return nil, false, errors.New("the cache was deleted while it was being filled; try again")
	}
	if err := s.publish(n, language, work); err != nil {
		return nil, false, fmt.Errorf("saving to the cache: %w", err)
	}
	entry, _ := s.Get(n.area, n.key)
	return entry, true, nil
}

func (s *Store) workPath(n name) string { return s.path("work", n.String()+"."+rand.Text()) }

// publish moves work/new into its area. The record goes first and counts for
// nothing without the folder, so a crash leaves no folder unaccounted for.
func (s *Store) publish(n name, language, work string) error {
	dir, final := filepath.Join(work, "new"), s.Path(n.area, n.key)
	treeSize, err := seal(dir)
	if err != nil {
		return err
	}
	data, err := json.Marshal(record{language, treeSize})
	if err != nil {
		return err
	}
	if err := s.makePartition(n.area); err != nil {
		return err
	}
	s.forget(n)
	if err := os.Rename(final, filepath.Join(work, "damaged")); err != nil && !os.IsNotExist(err) {
		return err
	}
	return s.reserve(treeSize.disk(), func() error {
		if err := writeFile(s.recordPath(n), filepath.Join(work, "record"), string(data)); err != nil {
			return err
		}
		return os.Rename(dir, final)
	})
}

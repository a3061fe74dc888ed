// Package spool keeps programs' output and files out of the server's memory:
// what is short stays in memory, and the rest shares one file under one budget.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

const blockSize = 32 << 10

var errBudget = errors.New("calls in progress fill the space for output and files")

// A Store lends blocks of one temporary file. The file has no name where the
// system allows that, so it goes with the process however that ends.
type Store struct {
	dir     string
	budget  int64
	reclaim func() bool

	mu   sync.Mutex
	file *os.File
	// named is true on Windows, which cannot remove an open file.
	named bool
	// size is where the blocks ever lent end, and free holds the offsets of those given back.
	size int64
	free []int64
}

// NewStore returns a store of at most budget bytes, in dir. When it is full it
// calls reclaim, which releases some buffer or reports that it cannot.
func NewStore(dir string, budget int64, reclaim func() bool) *Store {
	return &Store{dir: dir, budget: budget, reclaim: reclaim}
}

// block is a full block on disk.
type block struct {
	file   *os.File
	offset int64
}

// put writes one block. It fails when the budget or the disk is used up and nothing can be reclaimed.
func (s *Store) put(data []byte) (block, error) {
	for {
		b, err := s.lend()
		if err == nil {
			if _, err = b.file.WriteAt(data, b.offset); err == nil {
				return b, nil
			}
			s.release(b)
			err = diskError(err)
		}
		// Even a full disk takes a block that was written before.
		if !s.reclaim() {
			return block{}, err
		}
	}
}

func (s *Store) lend() (block, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		offset := s.free[last]
		s.free = s.free[:last]
		return block{s.file, offset}, nil
	}
	if s.size+blockSize > s.budget {
		return block{}, errBudget
	}
	if s.file == nil {
		if err := s.open(); err != nil {
			return block{}, diskError(err)
		}
	}
	s.size += blockSize
	return block{s.file, s.size - blockSize}, nil
}

// open falls back on the system's temporary folder, which may be memory, only
// because a read-only cache must not cut output short.
func (s *Store) open() (err error) {
	for _, dir := range []string{s.dir, ""} {
		if s.file, err = os.CreateTemp(dir, "sandpit-spool-"); err == nil {
			s.named = os.Remove(s.file.Name()) != nil
			break
		}
	}
	return err
}

// diskError leaves out the file's name, which tells a caller nothing.
func diskError(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return errors.New("the cache's disk is full")
	}
	return fmt.Errorf("the cache's disk failed: %w", cmp.Or(errors.Unwrap(err), err))
}

// release takes blocks back, and gives up the file once none is lent.
func (s *Store) release(blocks ...block) {
	if len(blocks) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range blocks {
		s.free = append(s.free, b.offset)
	}
	if int64(len(s.free))*blockSize == s.size {
		s.file.Close()
		if s.named {
			os.Remove(s.file.Name())
		}
		s.file, s.size, s.free = nil, 0, nil
	}
}

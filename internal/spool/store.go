// Package spool keeps programs' output and files out of the server's memory:
// what is short stays in memory, and the rest shares one file under one budget.
package spool

import (
	"os"
	"sync"
)

const blockSize = 32 << 10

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

// put writes one block. It reports false when the budget or the disk is used up.
func (s *Store) put(data []byte) (block, bool) {
	b, ok := s.lend()
	for !ok && s.reclaim() {
		b, ok = s.lend()
	}
	if !ok {
		return b, false
	}
	if _, err := b.file.WriteAt(data, b.offset); err != nil {
		s.release(b)
		return b, false
	}
	return b, true
}

func (s *Store) lend() (block, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		offset := s.free[last]
		s.free = s.free[:last]
		return block{s.file, offset}, true
	}
	if s.size+blockSize > s.budget || s.file == nil && !s.open() {
		return block{}, false
	}
	s.size += blockSize
	return block{s.file, s.size - blockSize}, true
}

// open falls back on the system's temporary folder, which may be memory, only
// because a read-only cache must not cut output short.
func (s *Store) open() bool {
	for _, dir := range []string{s.dir, ""} {
		if file, err := os.CreateTemp(dir, "sandpit-spool-"); err == nil {
			s.file, s.named = file, os.Remove(file.Name()) != nil
			return true
		}
	}
	return false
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

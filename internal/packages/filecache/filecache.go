// Package filecache remembers what was parsed from files for as long as the files stay the same.
package filecache

import (
	"io/fs"
	"os"
	"slices"
	"sync"
)

// maxEntries bounds the values that one Cache remembers.
const maxEntries = 128

// A Cache holds parsed values, which callers share and must not change.
// The zero value is empty. It is safe for concurrent use.
type Cache[T any] struct {
	mu      sync.Mutex
	entries map[string]entry[T]
}

type entry[T any] struct {
	value  T
	inputs *Inputs
}

// Get gives the value under a key. It calls parse unless all the inputs that parse noted last time are unchanged.
func (c *Cache[T]) Get(key string, parse func(*Inputs) (T, error)) (T, error) {
	c.mu.Lock()
	known, ok := c.entries[key]
	c.mu.Unlock()
	if ok && known.inputs.unchanged() {
		return known.value, nil
	}
	inputs := &Inputs{}
	value, err := parse(inputs)
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxEntries {
		c.entries = map[string]entry[T]{}
	}
	c.entries[key] = entry[T]{value, inputs}
	return value, nil
}

// Inputs are what a value was parsed from. A nil *Inputs notes nothing.
type Inputs struct {
	files   []stamp
	environ []string
	// usesEnviron tells an empty environment from one that does not matter.
	usesEnviron bool
	expired     bool
}

// Stat is os.Stat, and notes what the file is like, or that it is absent. Call it before reading the file.
func (in *Inputs) Stat(file string) (fs.FileInfo, error) {
	info, err := os.Stat(file)
	if in != nil && !slices.ContainsFunc(in.files, func(s stamp) bool { return s.file == file }) {
		in.files = append(in.files, stamp{file, info})
	}
	return info, err
}

// NoteEnviron makes this process's variables an input.
func (in *Inputs) NoteEnviron() {
	if in != nil {
		in.environ, in.usesEnviron = os.Environ(), true
	}
}

// Expire makes the next Get parse again.
func (in *Inputs) Expire() {
	if in != nil {
		in.expired = true
	}
}

func (in *Inputs) unchanged() bool {
	if in.expired || in.usesEnviron && !slices.Equal(in.environ, os.Environ()) {
		return false
	}
	return !slices.ContainsFunc(in.files, func(s stamp) bool { return !s.holds() })
}

// A stamp is what a file was like. Its info is nil if there was none.
type stamp struct {
	file string
	info fs.FileInfo
}

func (s stamp) holds() bool {
	now, err := os.Stat(s.file)
	if err != nil || s.info == nil {
		return (err != nil) == (s.info == nil)
	}
	return os.SameFile(now, s.info) && now.ModTime().Equal(s.info.ModTime()) && now.Size() == s.info.Size() &&
		now.Mode() == s.info.Mode()
}

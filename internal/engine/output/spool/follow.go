package spool

import (
	"io"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
)

// A Follower reads a Buffer while it is being written. It never holds the writer up, so one that
// falls far behind finds a mark in place of what was dropped meanwhile.
type Follower struct {
	buffer *Buffer
	// at and end count the stream's bytes, the dropped ones too.
	at, end int64
	mark    []byte
}

// Follow returns a Follower at the start of the stream, with nothing to read until Advance.
func (b *Buffer) Follow() *Follower { return &Follower{buffer: b} }

// Advance makes all that has been written so far readable, and returns the Follower.
func (f *Follower) Advance() *Follower {
	f.end, _ = f.buffer.Size()
	return f
}

// LeavePartialCharacter keeps the start of a character, whose end is still to come, for the next Advance.
func (f *Follower) LeavePartialCharacter() {
	last := Follower{buffer: f.buffer, at: max(f.at, f.end-utf8.UTFMax), end: f.end}
	data, _ := io.ReadAll(&last) // A failed read is the buffer's Fault.
	f.end -= int64(len(data) - len(text.WholeRunes(data)))
}

// Text reads the rest, as valid UTF-8.
func (f *Follower) Text() string {
	data, _ := io.ReadAll(f) // A failed read is the buffer's Fault.
	return valid(string(data))
}

// Unread says how many of the readable bytes are left.
func (f *Follower) Unread() int64 { return f.end - f.at }

// Read gives io.EOF where the stream ended at the last Advance.
func (f *Follower) Read(p []byte) (n int, err error) {
	b := f.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	head := b.headSize()
	if next := min(head+b.dropped, f.end); len(f.mark) == 0 && head <= f.at && f.at < next {
		f.mark, f.at = []byte(mark(next-f.at)), next
	}
	if len(f.mark) > 0 {
		n = copy(p, f.mark)
		f.mark = f.mark[n:]
		return n, nil
	}
	if f.Unread() == 0 {
		return 0, io.EOF
	}
	offset, size := f.at-b.dropped, f.Unread()
	if f.at < head {
		offset, size = f.at, min(size, head-f.at)
	}
	n, err = view{buffer: b}.readLocked(p[:min(int64(len(p)), size)], offset)
	f.at += int64(n)
	return n, err
}

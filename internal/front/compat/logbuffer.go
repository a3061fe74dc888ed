package compat

import (
	"strings"
	"sync"
)

// logBuffer keeps a script's log entries within room bytes of a reply. Past that,
// the first and the last stay, with a mark between.
type logBuffer struct {
	room int

	mu                 sync.Mutex
	head, tail         []string
	headSize, tailSize int
	cut                bool
}

const logMark = "[... entries cut to fit the reply ...]"

// entrySize counts the comma, and enough besides that a flood of empty entries is bounded in memory too.
func entrySize(entry string) int { return nestedSize(entry) + 4 }

func (b *logBuffer) add(entry string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room, size := b.room-entrySize(logMark), entrySize(entry)
	if b.tail == nil && b.headSize+size <= room/2 {
		b.head, b.headSize = append(b.head, entry), b.headSize+size
		return
	}
	if room -= b.headSize; size > room {
		// Some room stays for the entries that follow.
		entry = cutNested(entry, room*3/4)
		size = entrySize(entry)
	}
	b.tail, b.tailSize = append(b.tail, entry), b.tailSize+size
	for b.tailSize > room && len(b.tail) > 1 {
		b.tailSize -= entrySize(b.tail[0])
		b.tail, b.cut = b.tail[1:], true
	}
}

func (b *logBuffer) addLines(text string) {
	for line := range strings.Lines(text) {
		b.add(strings.TrimSuffix(line, "\n"))
	}
}

// entries is never nil, which would be null in the reply.
func (b *logBuffer) entries() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	entries := append([]string{}, b.head...)
	if b.cut {
		entries = append(entries, logMark)
	}
	return append(entries, b.tail...)
}

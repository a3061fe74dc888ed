package spool

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

func mark(bytes int64) string { return fmt.Sprintf("\n[... %d bytes cut ...]\n", bytes) }

// Text returns the stream as valid UTF-8, and whether any of it is missing. With
// a positive limit it has at most that many characters: the head, a mark and the
// tail. Only a limit too small to share with the mark leaves the mark uncounted.
func (b *Buffer) Text(limit int) (text string, cut bool) {
	written, dropped := b.Size()
	r := b.Reader()
	if limit <= 0 || int64(limit) >= r.Size() {
		return valid(read(r, 0, r.Size())), dropped > 0
	}
	if dropped == 0 && r.Size() <= int64(limit)*utf8.UTFMax {
		if all := read(r, 0, r.Size()); utf8.RuneCountInString(all) <= limit {
			return valid(all), false
		}
	}
	if size := len(mark(written)); limit >= 2*size {
		limit -= size
	}
	headRoom, tailRoom := b.Intact(), r.Size()
	if dropped > 0 {
		tailRoom = written - dropped - headRoom
	}
	window := int64(limit/2+2) * utf8.UTFMax
	head := firstRunes(read(r, 0, min(window, headRoom)), limit/2)
	window = min(window, tailRoom)
	tail := lastRunes(read(r, r.Size()-window, window), limit-limit/2)
	return valid(head) + mark(written-int64(len(head)+len(tail))) + valid(tail), true
}

// Tail returns about the last size bytes, as valid UTF-8.
func (b *Buffer) Tail(size int64) string {
	r := b.Reader()
	size = min(size, r.Size())
	return valid(read(r, r.Size()-size, size))
}

func read(r io.ReaderAt, offset, size int64) string {
	if size == 0 {
		return ""
	}
	var text strings.Builder
	text.Grow(int(size))
	// A failed read of our own file leaves the text short, which is the best there is.
	_, _ = io.CopyBuffer(&text, io.NewSectionReader(r, offset, size), make([]byte, min(size, blockSize)))
	return text.String()
}

// valid turns each byte that is not UTF-8 into U+FFFD.
func valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.Map(func(r rune) rune { return r }, s)
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

func lastRunes(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

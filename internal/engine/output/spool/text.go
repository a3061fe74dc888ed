package spool

import (
	"bufio"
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
	text, cut = b.rawText(limit)
	return valid(text), cut
}

// rawText is Text(limit) with its bytes as they were written.
func (b *Buffer) rawText(limit int) (text string, cut bool) {
	written, dropped := b.Size()
	r := b.Reader()
	if limit <= 0 || int64(limit) >= r.Size() {
		return read(r, 0, r.Size()), dropped > 0
	}
	if dropped == 0 && r.Size() <= int64(limit)*utf8.UTFMax {
		if firstRunes(r, r.Size(), limit) == r.Size() {
			return read(r, 0, r.Size()), false
		}
	}
	if size := len(mark(written)); limit >= 2*size {
		limit -= size
	}
	headRoom, tailRoom := b.Intact(), r.Size()
	if dropped > 0 {
		tailRoom = written - dropped - headRoom
	}
	head := read(r, 0, firstRunes(r, headRoom, limit/2))
	tail := lastRunes(r, tailRoom, limit-limit/2)
	return head + mark(written-int64(len(head)+len(tail))) + tail, true
}

// Spoils reports whether a Fault has changed Text(limit). One does not where only the ends are wanted.
func (b *Buffer) Spoils(limit int) bool {
	// A block of each end is in memory, and each gives half of the characters.
	const inMemory = 2*blockSize/utf8.UTFMax - 2
	return b.Fault() != nil && (limit <= 0 || limit > inMemory)
}

// TextSize is the length of Text(limit), found without holding a whole stream.
func (b *Buffer) TextSize(limit int) (size int64) {
	r := b.Reader()
	if limit > 0 && int64(limit) < r.Size() {
		text, _ := b.rawText(limit)
		return int64(validSize(text))
	}
	for runes := bufio.NewReaderSize(r, int(min(r.Size(), blockSize))); ; {
		character, _, err := runes.ReadRune()
		if err != nil {
			return size
		}
		size += int64(utf8.RuneLen(character))
	}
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
	// A failed read of our own file leaves the text short, and is the buffer's Fault.
	_, _ = io.CopyBuffer(&text, io.NewSectionReader(r, offset, size), make([]byte, min(size, blockSize)))
	return text.String()
}

// valid turns each byte that is not UTF-8 into U+FFFD. That can treble s, so it allocates once.
func valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var text strings.Builder
	text.Grow(validSize(s))
	for _, character := range s {
		text.WriteRune(character)
	}
	return text.String()
}

func validSize(s string) (size int) {
	for _, character := range s {
		size += utf8.RuneLen(character)
	}
	return size
}

// firstRunes is the size of the first n characters within the first room bytes.
func firstRunes(r io.ReaderAt, room int64, n int) (size int64) {
	for runes := bufio.NewReader(io.NewSectionReader(r, 0, room)); n > 0; n-- {
		_, width, err := runes.ReadRune()
		if err != nil {
			break
		}
		size += int64(width)
	}
	return size
}

// lastRunes returns the last n characters within the last room bytes. It first
// supposes that each is one byte, so that a flood is not read four times over.
func lastRunes(r *io.SectionReader, room int64, n int) string {
	for window := int64(n + utf8.UTFMax); ; window *= 2 {
		window = min(window, room)
		s := read(r, r.Size()-window, window)
		start := len(s)
		for left := n; left > 0 && start > 0; left-- {
			_, size := utf8.DecodeLastRuneInString(s[:start])
			start -= size
		}
		// The window's first bytes may be the end of a character.
		if start >= utf8.UTFMax-1 || window == room {
			return s[start:]
		}
	}
}

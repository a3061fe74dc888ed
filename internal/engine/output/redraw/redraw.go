// Package redraw reduces the lines that a program drew again and again, as progress bars do, to their last state.
//
// Text that follows a carriage return or a cursor-up code replaces the whole of its line, where a
// terminal would leave the end of a longer one. Lines that were never redrawn keep every byte.
package redraw

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

// Only this much of the end can still be redrawn, which bounds the memory.
const (
	maxLines = 128
	maxBytes = 256 << 10
)

// Found reports whether r has a carriage return that is not that of a CRLF. Without one there is nothing to collapse.
func Found(r *io.SectionReader) bool {
	buffer := make([]byte, min(r.Size(), 32<<10))
	// Pieces overlap by a byte, so each return is seen with what follows it.
	for offset := int64(0); offset+1 < r.Size(); offset += int64(len(buffer) - 1) {
		n, _ := r.ReadAt(buffer, offset)
		if n < 2 {
			break
		}
		if returns := bytes.Count(buffer[:n-1], []byte("\r")); returns > 0 && returns > bytes.Count(buffer[:n], []byte("\r\n")) {
			return true
		}
	}
	return false
}

// Collapse copies r to w without what was drawn over, and says whether anything was. It leaves errors to w and r.
func Collapse(w io.Writer, r io.Reader) (dropped bool) {
	s := screen{out: bufio.NewWriter(w), lines: []line{{}}}
	for in := bufio.NewReader(r); ; {
		b, err := in.ReadByte()
		switch {
		case err != nil:
			s.flush(len(s.lines))
			_ = s.out.Flush()
			return s.dropped
		case b == '\r':
			s.atStart, s.returns = true, s.returns+1
		case b == '\n':
			s.newLine()
		case b == '\x1b':
			s.escape(in)
		default:
			s.draw(b)
		}
	}
}

// String is Collapse for a short text.
func String(text string) string {
	var collapsed strings.Builder
	if strings.Contains(text, "\r") && Collapse(&collapsed, strings.NewReader(text)) {
		return collapsed.String()
	}
	return text
}

type line struct {
	text []byte
	// An ended line has that many carriage returns before its line feed.
	returns        int
	ended, redrawn bool
	// partial says that its start has been written out, so it cannot be replaced.
	partial bool
}

// A screen holds the lines that can still change. Their text takes size bytes.
type screen struct {
	out       *bufio.Writer
	lines     []line
	row, size int
	// atStart says that the next text replaces the line. returns counts the carriage returns since the last text.
	atStart bool
	returns int
	dropped bool
}

func (s *screen) draw(b byte) {
	if s.atStart {
		s.erase(&s.lines[s.row])
	}
	s.atStart, s.returns = false, 0
	s.add(b)
}

func (s *screen) add(text ...byte) {
	l := &s.lines[s.row]
	l.text, s.size = append(l.text, text...), s.size+len(text)
	if s.size <= maxBytes {
		return
	}
	if s.row > 0 {
		s.flush(s.row)
		return
	}
	_, _ = s.out.Write(l.text)
	l.text, l.partial, s.size = l.text[:0], true, s.size-len(l.text)
}

func (s *screen) erase(l *line) {
	if l.partial {
		// Only the first line can be. What replaces it follows it, as it did in the stream.
		_, _ = s.out.Write(append(l.text, '\r'))
	} else if len(l.text) > 0 {
		s.dropped, l.redrawn = true, true
	}
	s.size -= len(l.text)
	if l.text, l.partial = l.text[:0], false; cap(l.text) > maxBytes/maxLines {
		l.text = nil
	}
}

func (s *screen) newLine() {
	if l := &s.lines[s.row]; !l.ended {
		l.ended, l.returns = true, s.returns
		s.lines = append(s.lines, line{})
	}
	s.row, s.atStart, s.returns = s.row+1, true, 0
	if len(s.lines) > maxLines {
		s.flush(maxLines / 2)
	}
}

// flush writes out the first lines.
func (s *screen) flush(count int) {
	for _, l := range s.lines[:count] {
		// A bar is wiped by drawing spaces over it.
		if !l.redrawn || l.partial || len(bytes.TrimLeft(l.text, " ")) > 0 {
			_, _ = s.out.Write(l.text)
		}
		for range l.returns {
			_ = s.out.WriteByte('\r')
		}
		if l.ended {
			_ = s.out.WriteByte('\n')
		}
		s.size -= len(l.text)
	}
	rest := copy(s.lines, s.lines[count:])
	clear(s.lines[rest:])
	s.lines, s.row = s.lines[:rest], s.row-count
}

// escape follows the codes that move up or erase. Others, such as colours, stay in the line and replace nothing.
func (s *screen) escape(in *bufio.Reader) {
	const longest = 32
	ahead, _ := in.Peek(longest)
	end := 1
	for end < len(ahead) && ahead[end] >= '0' && ahead[end] <= '?' {
		end++
	}
	if end >= len(ahead) || ahead[0] != '[' || ahead[end] < '@' || ahead[end] > '~' {
		s.draw('\x1b')
		return
	}
	number, _ := strconv.Atoi(string(ahead[1:end])) // None means 0.
	switch command := ahead[end]; {
	case command == 'A':
		s.row, s.atStart = max(0, s.row-max(1, number)), true
	case command == 'G' && number <= 1:
		s.atStart = true
	case command == 'K' && (number == 2 || s.atStart):
		s.erase(&s.lines[s.row])
		s.returns = 0
	default:
		s.atStart = s.atStart && len(s.lines[s.row].text) > 0
		s.add('\x1b')
		s.add(ahead[:end+1]...)
	}
	_, _ = in.Discard(end + 1)
}

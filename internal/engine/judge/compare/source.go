package compare

import (
	"errors"
	"io"

	"github.com/sandpit/sandpit/internal/text"
)

// Most expected outputs are a few bytes, so a source's buffer starts small and grows as reads fill it.
const (
	firstBuffer = 1 << 10
	fullBuffer  = 64 << 10
)

// A source reads the expected output, a window at a time.
type source struct {
	reader io.Reader
	buffer []byte
	// buffer[start:end] is the window. buffer[end:filled] is the start of a character that a read cut in two.
	start, end, filled int
	err                error
}

// peek returns the next bytes, which do not end within a character. It returns none only at the end.
func (s *source) peek() []byte {
	if s.start == s.end {
		s.fill()
	}
	return s.buffer[s.start:s.end]
}

func (s *source) skip(n int) { s.start += n }

func (s *source) fill() {
	for s.start == s.end && s.err == nil {
		partial := s.buffer[s.end:s.filled]
		if s.filled == len(s.buffer) && len(s.buffer) < fullBuffer {
			s.buffer = make([]byte, max(firstBuffer, 4*len(s.buffer)))
		}
		kept := copy(s.buffer, partial)
		n, err := s.reader.Read(s.buffer[kept:])
		s.start, s.end, s.filled, s.err = 0, kept+n, kept+n, err
		if err == nil {
			s.end = len(text.WholeRunes(s.buffer[:s.filled]))
		}
	}
}

func (s *source) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

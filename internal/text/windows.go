package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// LooksFromWindows reports whether r starts with a byte order mark, or its first line ends in CRLF.
func LooksFromWindows(r io.Reader) (bool, error) {
	lines := bufio.NewReader(r)
	start, _ := lines.Peek(len(BOM)) // An error that lasts comes again below.
	for _, mark := range []string{BOM, "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(start, []byte(mark)) {
			return true, nil
		}
	}
	for afterCR := false; ; {
		piece, err := lines.ReadSlice('\n')
		switch {
		case err == nil:
			return bytes.HasSuffix(piece, []byte("\r\n")) || afterCR && len(piece) == 1, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return false, err
		}
		afterCR = piece[len(piece)-1] == '\r'
	}
}

// ErrNotText is a NUL character, or bytes that the encoding has no character for.
var ErrNotText = errors.New("it is not text")

// NewUnixReader is NewReader that also makes each CRLF an LF, and fails with ErrNotText.
func NewUnixReader(r io.Reader) io.Reader { return transform.NewReader(NewReader(r), unixLines{}) }

type unixLines struct{ transform.NopResetter }

func (unixLines) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	whole := src
	if len(whole) > len(dst) {
		whole, err = whole[:len(dst)], transform.ErrShortDst
	}
	if err != nil || !atEOF {
		whole = bytes.TrimSuffix(WholeRunes(whole), []byte("\r"))
	}
	if err == nil && len(whole) < len(src) {
		err = transform.ErrShortSrc
	}
	// The UTF-16 decoder gives U+FFFD for what it cannot read.
	if bytes.IndexByte(whole, 0) >= 0 || !utf8.Valid(whole) || bytes.Contains(whole, []byte("\ufffd")) {
		return 0, 0, ErrNotText
	}
	for i, b := range whole {
		if b != '\r' || i+1 == len(whole) || whole[i+1] != '\n' {
			dst[written] = b
			written++
		}
	}
	return written, len(whole), err
}

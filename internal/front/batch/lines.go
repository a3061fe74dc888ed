package batch

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/heap"
	"github.com/sandpit/sandpit/internal/text"
)

// A line is one request of the input.
type line struct {
	// number counts from 1, blank lines included, as an editor does.
	number int
	// text is nil when the line is past the limit of a request.
	text []byte
}

// digest ties a result to its request, so that a batch is never resumed with another input.
func (l line) digest() string {
	sum := sha256.Sum256(l.text)
	return hex.EncodeToString(sum[:8])
}

// lines reads a shard's requests.
type lines struct {
	reader           *bufio.Reader
	shard            Shard
	number, requests int
	// whenLong is called before more than one buffer of a line is read.
	whenLong func()
}

func newLines(input io.Reader, shard Shard) *lines {
	return &lines{reader: bufio.NewReaderSize(text.NewReader(input), 64<<10), shard: shard, whenLong: func() {}}
}

func (l *lines) next() (line, error) {
	for {
		content, tooLong, err := l.read()
		if err != nil {
			return line{}, err
		}
		l.number++
		if len(content) == 0 && !tooLong {
			continue
		}
		if l.requests == 0 {
			if err := l.checkFormat(content, tooLong); err != nil {
				return line{}, err
			}
		}
		if tooLong {
			content = nil
		}
		if l.requests++; l.shard.holds(l.requests - 1) {
			return line{l.number, content}, nil
		}
	}
}

// checkFormat refuses an input that is one JSON document, given its first line. Every line would be refused otherwise.
// It waits for more input only after a line that cannot be a request.
func (l *lines) checkFormat(first []byte, tooLong bool) error {
	switch {
	case bytes.HasPrefix(first, []byte("[")):
		if tooLong || !json.Valid(first) || l.isAtEnd() {
			return errors.New("the input is a JSON array, but a batch has one request a line; jq -c '.[]' converts it")
		}
	case !tooLong && first[0] == '{' && strings.IndexByte("{[,", first[len(first)-1]) >= 0:
		if next, _ := l.reader.Peek(1); len(first) == 1 || bytes.ContainsAny(next, " \t\"") {
			return errors.New("the input's first request spans several lines, but a batch has one a line; jq -c . converts it")
		}
	}
	return nil
}

// isAtEnd reports whether only a little white space is left.
func (l *lines) isAtEnd() bool {
	for n := 1; ; n++ {
		if rest, err := l.reader.Peek(n); err != nil || len(bytes.TrimSpace(rest[n-1:])) > 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

// read returns the next line without surrounding white space, or the start of one that is too long.
func (l *lines) read() (content []byte, tooLong bool, err error) {
	const limit = engine.MaxRequestBytes + len(text.BOM+"\r\n")
	size := 0
	for more := true; more; {
		var part []byte
		part, err = l.reader.ReadSlice('\n')
		if more = errors.Is(err, bufio.ErrBufferFull); more && size == 0 {
			l.whenLong()
		}
		if size += len(part); size <= limit {
			heap.Append(&content, part, limit)
		}
	}
	switch {
	case err != nil && err != io.EOF:
		return nil, false, fmt.Errorf("read line %d of the requests: %w", l.number+1, err)
	case size == 0:
		return nil, false, io.EOF
	}
	// Files joined with cat have a BOM in the middle.
	trimmed := bytes.Trim(text.TrimBOM(content), " \t\r\n")
	if size > len(content) || len(trimmed) > engine.MaxRequestBytes {
		return trimmed, true, nil
	}
	return trimmed, false, nil
}

// Count returns how many results a batch of this input will have.
func Count(input io.Reader, shard Shard) (int, error) {
	lines := newLines(input, shard)
	for count := 0; ; count++ {
		if _, err := lines.next(); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
	}
}

package sandbox

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/sandpit/sandpit/internal/wire"
)

// Content is bytes that can be read any number of times, and may be too many to hold in memory. The zero value is empty.
type Content struct {
	text string
	size int64
	open func() (io.ReadCloser, error)
}

// TextContent returns Content that is in memory.
func TextContent(text string) Content { return Content{text: text, size: int64(len(text))} }

// StreamedContent returns the Content that open gives, which is size bytes.
func StreamedContent(size int64, open func() (io.ReadCloser, error)) Content {
	return Content{size: size, open: open}
}

// Size is its length in bytes.
func (c Content) Size() int64 { return c.size }

// Text is empty for streamed content.
func (c Content) Text() string { return c.text }

// Open reads it from the start.
func (c Content) Open() (io.ReadCloser, error) {
	if c.open == nil {
		return io.NopCloser(strings.NewReader(c.text)), nil
	}
	return c.open()
}

// PutContent is Put for one file, whose name the caller has checked.
func (b *Box) PutContent(dir, name string, content Content, executable bool) error {
	target, err := b.Dirs.locate(dir, name)
	if err != nil {
		return err
	}
	err = b.sendContent(content, func(data []byte, last bool) error {
		head := wire.Chunk{Path: target.Name, Executable: executable, Last: last}.Head()
		return b.conn.Queue(wire.Put, uint32(target.Folder), head, data)
	})
	if IsContentError(err) {
		// A session's guest would keep the part that it has, and add the next file to it.
		_ = b.putChunk(dir, name, wire.Chunk{Remove: true})
	}
	return err
}

// sendContent gives the guest a time limit for each chunk, and the host's own disk none.
func (b *Box) sendContent(content Content, queue func(data []byte, last bool) error) error {
	b.putting.Lock()
	defer b.putting.Unlock()
	return content.eachChunk(func(data []byte, last bool) error {
		defer b.startReplyTimer().Stop()
		return cmp.Or(b.sent(queue(data, last)), b.Err())
	})
}

// eachChunk passes on all of it in at least one chunk, which lasts until use returns.
func (c Content) eachChunk(use func(data []byte, last bool) error) error {
	source, err := c.Open()
	if err != nil {
		return &ContentError{err}
	}
	defer source.Close()
	buffer := make([]byte, min(c.size, wire.ChunkSize))
	for left := c.size; ; {
		data := buffer[:min(left, wire.ChunkSize)]
		if _, err := io.ReadFull(source, data); err != nil {
			return &ContentError{err}
		}
		left -= int64(len(data))
		if err := use(data, left == 0); err != nil || left == 0 {
			return err
		}
	}
}

// ContentError is Content that the host could not read to its end. No sandbox or program had a part in it.
type ContentError struct{ Err error }

func (e *ContentError) Error() string {
	if errors.Is(e.Err, io.EOF) || errors.Is(e.Err, io.ErrUnexpectedEOF) {
		return "reading the input on the host: its file has become shorter"
	}
	return "reading the input on the host: " + e.Err.Error()
}

func (e *ContentError) Unwrap() error { return e.Err }

// IsContentError says whether err is or wraps one.
func IsContentError(err error) bool { return errors.As(err, new(*ContentError)) }

package sandbox

import (
	"fmt"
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

// PutContent is Put for one file, whose name the caller has chosen.
func (b *Box) PutContent(dir, name string, content Content) error {
	target, err := b.Dirs.locate(dir, name)
	if err != nil {
		return err
	}
	source, err := content.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	b.putting.Lock()
	defer b.putting.Unlock()
	buffer := make([]byte, min(content.size, wire.ChunkSize))
	for left, last := content.size, false; !last; {
		data := buffer[:min(left, wire.ChunkSize)]
		if _, err := io.ReadFull(source, data); err != nil {
			return fmt.Errorf("reading the content of %s: %w", name, err)
		}
		left -= int64(len(data))
		last = left == 0
		timer := b.startReplyTimer()
		err := b.sent(b.conn.Queue(wire.Put, uint32(target.Folder), wire.Chunk{Path: target.Name, Last: last}.Head(), data))
		if timer.Stop(); err != nil {
			return err
		}
	}
	return b.Err()
}

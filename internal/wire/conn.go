package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// MaxPayload is the largest frame that either side takes.
const MaxPayload = 4 << 20

const (
	headerSize = 9
	bufferSize = 8 << 10
)

// ErrTooLarge is a payload past MaxPayload.
var ErrTooLarge = fmt.Errorf("a message is larger than %d MiB", MaxPayload>>20)

// Frame is one message. Its Payload is valid until the next Receive.
type Frame struct {
	Kind    Kind
	ID      uint32
	Payload []byte
}

// Conn is one end of the protocol. Any goroutine may send; one receives.
type Conn struct {
	r       *bufio.Reader
	payload []byte

	sending sync.Mutex
	w       *bufio.Writer

	mu      sync.Mutex
	streams map[uint32]*Stream
	ended   bool
}

// NewConn speaks the protocol on r and w.
func NewConn(r io.Reader, w io.Writer) *Conn {
	return &Conn{r: bufio.NewReaderSize(r, bufferSize), w: bufio.NewWriterSize(w, bufferSize), streams: map[uint32]*Stream{}}
}

// Send writes a frame whose payload is parts, joined.
func (c *Conn) Send(kind Kind, id uint32, parts ...[]byte) error {
	return c.write(true, kind, id, parts)
}

// Queue is Send for a frame that can wait for the next one, so that the other side wakes once.
func (c *Conn) Queue(kind Kind, id uint32, parts ...[]byte) error {
	return c.write(false, kind, id, parts)
}

// Flush sends the frames that wait.
func (c *Conn) Flush() error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.w.Flush()
}

func (c *Conn) write(flush bool, kind Kind, id uint32, parts [][]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > MaxPayload {
		return ErrTooLarge
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	header := append(c.w.AvailableBuffer(), byte(kind))
	header = binary.BigEndian.AppendUint32(header, id)
	_, err := c.w.Write(binary.BigEndian.AppendUint32(header, uint32(size)))
	for _, part := range parts {
		_, err = c.w.Write(part) // A bufio.Writer repeats its first error.
	}
	if flush {
		return c.w.Flush()
	}
	return err
}

// Receive returns the next frame that belongs to no Stream. An error ends every Stream.
func (c *Conn) Receive() (Frame, error) {
	for {
		frame, err := c.read()
		if err == nil && frame.Kind < data {
			return frame, nil
		}
		if err == nil {
			err = c.deliver(frame)
		}
		if err != nil {
			c.EndStreams()
			return Frame{}, err
		}
	}
}

func (c *Conn) read() (Frame, error) {
	header, err := c.r.Peek(headerSize)
	if err != nil {
		return Frame{}, err
	}
	frame := Frame{Kind: Kind(header[0]), ID: binary.BigEndian.Uint32(header[1:])}
	size := binary.BigEndian.Uint32(header[5:])
	switch {
	case frame.Kind < Setup || frame.Kind > reset:
		return Frame{}, fmt.Errorf("a frame has the unknown kind %d", frame.Kind)
	case size > MaxPayload:
		return Frame{}, ErrTooLarge
	case int(size) > cap(c.payload):
		c.payload = make([]byte, size)
	}
	frame.Payload = c.payload[:size]
	_, _ = c.r.Discard(headerSize)
	_, err = io.ReadFull(c.r, frame.Payload)
	return frame, err
}

func (c *Conn) deliver(frame Frame) error {
	c.mu.Lock()
	stream := c.streams[frame.ID]
	c.mu.Unlock()
	if stream == nil {
		return nil // It was closed while the frame was on its way.
	}
	return stream.receive(frame)
}

// EndStreams ends every Stream, present and future, as if the other side had closed it.
func (c *Conn) EndStreams() {
	c.mu.Lock()
	streams := c.streams
	c.streams, c.ended = nil, true
	c.mu.Unlock()
	for _, stream := range streams {
		stream.Abandon()
	}
}

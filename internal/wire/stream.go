package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

const (
	// window is how far a writer may run ahead of the reader.
	window = 256 << 10
	// MaxOverdraft is how far Force may pass the window: one full pipe of the largest size.
	MaxOverdraft = 1 << 20
	pieceSize    = 64 << 10
)

// Stream is a two-way byte stream within a Conn. Both sides open it under one id.
type Stream struct {
	conn *Conn
	id   uint32

	mu         sync.Mutex
	changed    sync.Cond
	received   bytes.Buffer
	unreported int // bytes read that the other side has not been told of
	credit     int // bytes that may still be written
	readEnded  bool
	writeEnded bool
}

// Open starts to take the frames of the stream id.
func (c *Conn) Open(id uint32) *Stream {
	s := &Stream{conn: c, id: id, credit: window}
	s.changed.L = &s.mu
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		s.readEnded, s.writeEnded = true, true
	} else {
		c.streams[id] = s
	}
	return s
}

func (s *Stream) receive(frame Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	switch frame.Kind {
	case data:
		if s.received.Len()+len(frame.Payload) > window+pieceSize+MaxOverdraft {
			return errors.New("a stream ran past its window")
		}
		s.received.Write(frame.Payload)
	case ack:
		if len(frame.Payload) != 4 {
			return errors.New("a stream's acknowledgement is malformed")
		}
		s.credit = min(window, s.credit+int(min(window+MaxOverdraft, binary.BigEndian.Uint32(frame.Payload))))
	case end:
		s.readEnded = true
	case reset:
		s.readEnded, s.writeEnded = true, true
	}
	return nil
}

func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.received.Len() == 0 && !s.readEnded {
		s.changed.Wait()
	}
	n, err := s.received.Read(p)
	report := 0
	if s.unreported += n; s.unreported >= window/4 {
		report, s.unreported = s.unreported, 0
	}
	s.mu.Unlock()
	if report > 0 {
		// A broken connection shows in Receive.
		_ = s.conn.Send(ack, s.id, binary.BigEndian.AppendUint32(nil, uint32(report)))
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += pieceSize {
		if !s.AwaitRoom() {
			return sent, io.ErrClosedPipe
		}
		if err := s.Force(p[sent:min(len(p), sent+pieceSize)]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// AwaitRoom waits until the reader has caught up. It is false once nothing more can be written.
func (s *Stream) AwaitRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.credit <= 0 && !s.writeEnded {
		s.changed.Wait()
	}
	return !s.writeEnded
}

// Force writes p without waiting for the reader, within MaxOverdraft.
func (s *Stream) Force(p []byte) error {
	s.mu.Lock()
	s.credit -= len(p)
	s.mu.Unlock()
	return s.conn.Send(data, s.id, p)
}

// CloseWrite gives the other side the end of its input.
func (s *Stream) CloseWrite() error {
	s.mu.Lock()
	ended := s.writeEnded
	s.writeEnded = true
	s.changed.Broadcast()
	s.mu.Unlock()
	if ended {
		return nil
	}
	return s.conn.Send(end, s.id)
}

// Close ends both directions, for both sides. Each can still read what it has received.
func (s *Stream) Close() error {
	s.Abandon()
	return s.conn.Send(reset, s.id)
}

// Abandon is Close for a stream that the other side already knows to be over.
func (s *Stream) Abandon() {
	s.conn.mu.Lock()
	delete(s.conn.streams, s.id)
	s.conn.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readEnded, s.writeEnded = true, true
	s.changed.Broadcast()
}

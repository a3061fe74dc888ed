package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
)

func frames(send func(*Conn)) []byte {
	var sent bytes.Buffer
	send(NewConn(nil, &sent))
	return sent.Bytes()
}

func pair(t *testing.T) (a, b *Conn) {
	left, right := net.Pipe()
	t.Cleanup(func() { left.Close() })
	return NewConn(left, left), NewConn(right, right)
}

func TestUnreadStreamDoesNotStallOtherFrames(t *testing.T) {
	a, b := pair(t)
	writer, reader := a.Open(1), b.Open(1)
	content := bytes.Repeat([]byte("0123456789"), 3*window/10)
	go func() { _, _ = a.Receive() }()
	go func() {
		_, _ = writer.Write(content[:window])
		_ = a.Send(Sync, 4)
		_, _ = writer.Write(content[window:])
		_ = writer.CloseWrite()
	}()
	if frame, err := b.Receive(); err != nil || frame.Kind != Sync {
		t.Fatalf("got %+v, %v", frame, err)
	}
	go func() { _, _ = b.Receive() }()
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestHostileFramesEndTheConnection(t *testing.T) {
	for name, input := range map[string][]byte{
		"huge":         {byte(Stdout), 0, 0, 0, 4, 0xff, 0xff, 0xff, 0xff},
		"unknown kind": {0xee, 0, 0, 0, 4, 0, 0, 0, 0},
		"short ack":    frames(func(c *Conn) { _ = c.Send(ack, 1, []byte{1}) }),
		"no window":    frames(func(c *Conn) { _ = c.Send(data, 1, make([]byte, 2*MaxOverdraft)) }),
	} {
		conn := NewConn(bytes.NewReader(input), io.Discard)
		stream := conn.Open(1)
		if _, err := conn.Receive(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := stream.Write([]byte("x")); err == nil {
			t.Errorf("%s: the stream is still open", name)
		}
	}
}

// Whatever a guest sends, the frames that come out are those that went in, and memory stays bounded.
func FuzzFrames(f *testing.F) {
	f.Add(frames(func(c *Conn) {
		_ = c.Send(Stdout, 4, []byte("hello"))
		_ = c.Send(data, 1, []byte("streamed"))
		_ = c.Send(ack, 1, []byte{0xff, 0xff, 0xff, 0xff})
		_ = c.Send(Put, 0, Chunk{Path: "a/b", Last: true}.Head(), []byte("text"))
	}))
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := NewConn(bytes.NewReader(input), io.Discard)
		stream := conn.Open(1)
		for {
			frame, err := conn.Receive()
			if stream.credit > window || stream.received.Len() > len(input) {
				t.Fatalf("the stream has credit %d and holds %d", stream.credit, stream.received.Len())
			}
			if err != nil {
				return
			}
			if again := frames(func(c *Conn) { _ = c.Send(frame.Kind, frame.ID, frame.Payload) }); !bytes.Contains(input, again) {
				t.Fatalf("%+v was never sent", frame)
			}
			if chunk, err := ParseChunk(frame.Payload); err == nil && len(chunk.Head())+len(chunk.Data) != len(frame.Payload) {
				t.Fatalf("%+v is not all of %q", chunk, frame.Payload)
			}
		}
	})
}

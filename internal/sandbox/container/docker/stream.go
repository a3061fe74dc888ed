package docker

import (
	"bufio"
	"encoding/binary"
	"io"
	"strings"
)

const (
	stdoutFrame = 1
	maxStderr   = 2000
)

// A Stream reads a container's standard output and writes its standard input.
// The container engine sends output in frames: a stream's number, three zeros, a length and that many bytes.
type Stream struct {
	io.WriteCloser
	frames *bufio.Reader
	// left is the unread length of the current frame of standard output.
	left   int64
	stderr []byte
}

func newStream(conn io.ReadWriteCloser) *Stream {
	return &Stream{WriteCloser: conn, frames: bufio.NewReaderSize(conn, 64<<10)}
}

func (s *Stream) Read(p []byte) (int, error) {
	for s.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(s.frames, header[:]); err != nil {
			return 0, err
		}
		length := int64(binary.BigEndian.Uint32(header[4:]))
		if header[0] == stdoutFrame {
			s.left = length
		} else if err := s.keep(length); err != nil {
			return 0, err
		}
	}
	n, err := s.frames.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	return n, err
}

func (s *Stream) keep(length int64) error {
	head := make([]byte, min(length, int64(maxStderr-len(s.stderr))))
	n, err := io.ReadFull(s.frames, head)
	if s.stderr = append(s.stderr, head[:n]...); err == nil {
		_, err = io.CopyN(io.Discard, s.frames, length-int64(n))
	}
	return err
}

// Stderr is the first line of standard error that Read has passed over. It is for the goroutine that reads.
func (s *Stream) Stderr() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(s.stderr)), "\n")
	return line
}

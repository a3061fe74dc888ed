package sandpit

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/spool"
)

// A stream takes a program's stdout or stderr to the spool and to a live writer.
type stream struct {
	kept *spool.Buffer
	live io.Writer
	// ended cuts off a session's background processes from a call that is over.
	ended atomic.Bool
	// broken says that the live writer has failed, which does not stop the program.
	broken atomic.Bool
}

func (s *stream) Write(p []byte) (int, error) {
	if s.ended.Load() {
		return len(p), nil
	}
	_, _ = s.kept.Write(p) // it never fails
	if s.live != nil && !s.broken.Load() {
		_, err := s.live.Write(p)
		s.broken.Store(err != nil)
	}
	return len(p), nil
}

// writeLines adds the diagnostics of a compiler or an installer.
func (s *stream) writeLines(text string) {
	if text != "" {
		_, _ = io.WriteString(s, strings.TrimSuffix(text, "\n")+"\n")
	}
}

// inline puts in result as much of the output as it may hold: chars characters
// of each part unless that is 0, and about bytes bytes in all unless that is.
func (x *execution) inline(result *Result, chars int, bytes int64) {
	parts := []*spool.Buffer{x.output.Stdout, x.output.Stderr, x.output.Result}
	var sharing int64
	for _, part := range parts {
		if size, _ := part.Size(); size > 0 {
			sharing++
		}
	}
	var texts [3]string
	var cut bool
	for i, part := range parts {
		if bytes > 0 && sharing > 0 {
			texts[i], cut = fit(part, chars, int(bytes/sharing))
		} else if x.handOver([]string{kept.Stdout, kept.Stderr, kept.Result}[i], part, chars) {
			_, dropped := part.Size()
			result.Truncated, cut = result.Truncated || dropped > 0, false
		} else {
			texts[i], cut = part.Text(chars)
		}
		result.Truncated = result.Truncated || cut
	}
	result.Stdout, result.Stderr = texts[0], texts[1]
	if cut {
		// What is left of it is no longer JSON, so it becomes a string.
		result.Result, _ = json.Marshal(texts[2])
	} else if texts[2] != "" {
		result.Result = json.RawMessage(texts[2])
	}
}

// handOver gives the adapter a stream to send from the spool, if it can do that and the stream is long and wanted whole.
func (x *execution) handOver(path string, part *spool.Buffer, chars int) bool {
	written, dropped := part.Size()
	// A result that has lost its middle has to become a string.
	if x.options.Spooled == nil || written <= spool.MaxMemory || chars > 0 && int64(chars) < part.Reader().Size() || path == kept.Result && dropped > 0 {
		return false
	}
	content, _ := x.output.Open(context.Background(), path) // a stream always opens
	x.options.Spooled(path, content)
	return true
}

// fit is part.Text(chars), cut further until it has at most size bytes.
func fit(part *spool.Buffer, chars, size int) (text string, cut bool) {
	for chars = min(cmp.Or(chars, size), size); ; chars /= 2 {
		if text, cut = part.Text(chars); len(text) <= size {
			return text, cut
		}
	}
}

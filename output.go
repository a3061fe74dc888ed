package sandpit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/call"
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
	if s.delivered() {
		_, err := s.live.Write(p)
		s.broken.Store(err != nil)
	}
	return len(p), nil
}

// delivered reports whether the live writer has had all of the stream.
func (s *stream) delivered() bool { return s.live != nil && !s.broken.Load() }

// writeLines adds the diagnostics of a compiler or an installer.
func (s *stream) writeLines(text string) {
	if text != "" {
		_, _ = io.WriteString(s, strings.TrimSuffix(text, "\n")+"\n")
	}
}

// inline puts the output in result, up to max_output characters of each part.
// A test case has a budget too, and its place among the cases.
func (x *execution) inline(result *Result, budget *testBudget, index int) {
	chars, paths := x.request.MaxOutput, []string{kept.Stdout, kept.Stderr, kept.Result}
	parts := []*spool.Buffer{x.output.Stdout, x.output.Stderr, x.output.Result}
	var texts [3]string
	var cut bool
	for i, room := range budget.divide(parts, chars) {
		if room > 0 {
			texts[i], cut = fit(parts[i], chars, room)
			// A part that is handed over holds its neighbours, which would fill the spool for later cases.
			parts[i].Release()
		} else if x.handOver(call.Stream{Case: index, Path: paths[i]}, parts[i], chars) {
			_, dropped := parts[i].Size()
			result.Truncated, cut = result.Truncated || dropped > 0, false
		} else {
			texts[i], cut = parts[i].Text(chars)
		}
		result.Truncated = result.Truncated || cut
		x.reportFault(result, paths[i], parts[i])
	}
	result.Stdout, result.Stderr = texts[0], texts[1]
	if cut {
		// What is left of it is no longer JSON, so it becomes a string.
		result.Result, _ = json.Marshal(texts[2])
	} else if texts[2] != "" {
		result.Result = json.RawMessage(texts[2])
	}
}

// reportFault keeps output that the host cut, and no limit, from looking final.
func (x *execution) reportFault(result *Result, path string, part *spool.Buffer) {
	fault := part.Fault()
	if fault == nil {
		return
	}
	delivered := path == kept.Stdout && x.stdout.delivered() || path == kept.Stderr && x.stderr.delivered()
	// A case with an expected output is run for its verdict, which needs none of what is kept.
	compared := x.testing && x.stdout.delivered()
	spoiled := part.Spoils(x.request.MaxOutput) && !delivered && !compared
	note := fmt.Sprintf("the middle of %s was lost on the host: %v", strings.TrimPrefix(path, ":"), fault)
	if spoiled || x.testing || !x.options.Discard {
		result.Notes = append(result.Notes, note)
	}
	result.Retry = result.Retry || spoiled
	if spoiled && x.options.Foreign && result.Status == StatusOK {
		// The replaced tools' replies have no place for retry or a note.
		result.Status, result.ExitCode, result.Error = StatusInternalError, exitSandpit, note
	}
}

// handOver gives the adapter a stream to send from the spool, if it can do that and the stream is long and wanted whole.
func (x *execution) handOver(name call.Stream, part *spool.Buffer, chars int) bool {
	written, dropped := part.Size()
	// A result that has lost its middle has to become a string.
	if x.options.Spooled == nil || written <= spool.MaxMemory || chars > 0 && int64(chars) < part.Reader().Size() || name.Path == kept.Result && dropped > 0 {
		return false
	}
	content, _ := x.output.Open(context.Background(), name.Path) // a stream always opens
	x.options.Spooled(name, content)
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

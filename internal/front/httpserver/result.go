package httpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/text"
)

// spooled holds the long streams of a reply, which are sent from disk.
type spooled struct {
	mu      sync.Mutex
	streams map[engine.Stream]io.ReadCloser
}

func (s *spooled) collect(runner *sandpit.Runner) *sandpit.Runner {
	s.streams = map[engine.Stream]io.ReadCloser{}
	return engine.With(runner, func(o *engine.Options) {
		o.SendStream = func(name engine.Stream, content io.ReadCloser) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.streams[name] = content
		}
	})
}

func (s *spooled) close() {
	for _, content := range s.streams {
		content.Close()
	}
}

// A resultWriter encodes results piece by piece. JSON can make output six times
// as long, and a reply stays in memory for as long as its client does not read.
// Its first error sticks, and is the client's loss.
type resultWriter struct {
	*bufio.Writer
	spooled map[engine.Stream]io.ReadCloser
	scratch bytes.Buffer
}

// encode returns value's JSON, which is valid until the next call.
func (w *resultWriter) encode(value any) []byte {
	w.scratch.Reset()
	encoder := json.NewEncoder(&w.scratch)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a result's one raw field has been checked
	return bytes.TrimSpace(w.scratch.Bytes())
}

// result writes whole, which is r or holds it, and empties r's streams. Any spooled for that case take their place.
func (w *resultWriter) result(whole any, r *sandpit.Result, index int) {
	source := func(path, inline string) io.Reader {
		if content := w.spooled[engine.Stream{Case: index, Path: path}]; content != nil {
			return content
		}
		return strings.NewReader(inline)
	}
	stdout, stderr := source(output.Stdout, r.Stdout), source(output.Stderr, r.Stderr)
	r.Stdout, r.Stderr = "", ""
	before, after, _ := strings.Cut(string(w.encode(whole)), `"stdout":"","stderr":""`)
	_, _ = w.WriteString(before + `"stdout":"`)
	w.text(stdout)
	_, _ = w.WriteString(`","stderr":"`)
	w.text(stderr)
	_ = w.WriteByte('"')
	if value := w.spooled[engine.Stream{Case: index, Path: output.Result}]; value != nil {
		_, _ = w.WriteString(`,"result":`)
		_, _ = w.ReadFrom(value)
	}
	_, _ = w.WriteString(after)
}

// text writes the inside of a JSON string.
func (w *resultWriter) text(content io.Reader) {
	pieces := bufio.NewScanner(content)
	pieces.Split(wholeCharacters)
	for pieces.Scan() {
		quoted := w.encode(pieces.Text())
		if _, err := w.Write(quoted[1 : len(quoted)-1]); err != nil {
			return
		}
	}
}

// wholeCharacters takes all that has been read, but for a character whose end is still to come.
func wholeCharacters(data []byte, atEOF bool) (int, []byte, error) {
	if !atEOF {
		data = text.WholeRunes(data)
	}
	if len(data) == 0 {
		return 0, nil, nil
	}
	return len(data), data, nil
}

func writeResult(out io.Writer, result *sandpit.Result, spooled map[engine.Stream]io.ReadCloser) {
	w := resultWriter{Writer: bufio.NewWriter(out), spooled: spooled}
	w.result(result, result, 0)
	_ = w.WriteByte('\n')
	_ = w.Flush()
}

func writeTestResult(out io.Writer, result sandpit.TestResult, spooled map[engine.Stream]io.ReadCloser) {
	if whole := spooled[engine.WholeTestResult]; whole != nil {
		_, _ = io.Copy(out, whole)
		return
	}
	w := resultWriter{Writer: bufio.NewWriter(out), spooled: spooled}
	cases := result.Cases
	result.Cases = []sandpit.CaseResult{}
	// The cases are the last field.
	const after = "]}"
	_, _ = w.WriteString(strings.TrimSuffix(string(w.encode(result)), after))
	for i := range cases {
		if i > 0 {
			_ = w.WriteByte(',')
		}
		w.result(&cases[i], &cases[i].Result, i)
	}
	_, _ = w.WriteString(after + "\n")
	_ = w.Flush()
}

package httpserver

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/munnerz/goautoneg"
)

const (
	eventStreamType = "text/event-stream"
	// firstComment is when a silent stream begins. A call that is refused sooner still gets its status code.
	firstComment = 250 * time.Millisecond
	// nextComment keeps a proxy from closing a silent stream.
	nextComment = 15 * time.Second
)

// wantsEvents is false for a client that lists JSON first, as MCP clients do.
func wantsEvents(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return accept != "" && goautoneg.Negotiate(accept, []string{"application/json", eventStreamType}) == eventStreamType
}

// An eventStream sends server-sent events. Each one's data is one line of JSON.
type eventStream struct {
	w     http.ResponseWriter
	timer *time.Timer

	mu           sync.Mutex
	begun, ended bool
}

func newEventStream(w http.ResponseWriter) *eventStream {
	s := &eventStream{w: w}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(firstComment, func() {
		_ = s.write(func() { _, _ = io.WriteString(w, ":\n\n") }) // A client that has gone ends the call's context.
	})
	return s
}

// send is engine.Options.Stream.
func (s *eventStream) send(event, text string) error {
	return s.write(func() {
		s.event(event, func(data io.Writer) {
			encoder := json.NewEncoder(data)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(text) // The flush fails too.
		})
	})
}

func (s *eventStream) write(content func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil
	}
	s.begin()
	content()
	s.timer.Reset(nextComment)
	return http.NewResponseController(s.w).Flush()
}

func (s *eventStream) begin() {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", eventStreamType)
		s.w.Header().Set("Cache-Control", "no-store")
		// nginx would otherwise hold events back.
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
}

func (s *eventStream) event(name string, writeData func(io.Writer)) {
	_, _ = io.WriteString(s.w, "event: "+name+"\ndata: ")
	writeData(oneLine{s.w})
	_, _ = io.WriteString(s.w, "\n\n")
}

// stop ends the comments, and reports whether the reply has begun.
func (s *eventStream) stop() (begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.timer.Stop()
	return s.begun
}

// oneLine drops line ends, which in JSON are only spacing. A program can put them in its result.
type oneLine struct{ to io.Writer }

func (w oneLine) Write(p []byte) (int, error) {
	for part := range bytes.FieldsFuncSeq(p, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if _, err := w.to.Write(part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

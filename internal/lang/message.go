package lang

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The host and a driver talk on the process's channel. A message is one line,
//
//	KIND NAME:LENGTH NAME:LENGTH ...\n
//
// and then each field's bytes in that order. It is not JSON so that a driver
// needs no import to read it. A list ends each item with a NUL. An absent field
// is empty.
//
//	host                            driver
//	                          <-    ready      it has started and waits
//	run                       ->
//	                          <-    imports    only if it needs packages, and
//	packages                  ->               before any of the program runs
//	                          <-    start      the run's clock starts here
//	                          <-    log ...    only in a dialect
//	                          <-    result     at most one
//	                          <-    failure    at most one
//	                          <-    done       in a session; then run again
//
// Outside a session the driver ends by writing the exit code as one byte on
// descriptor 5, or by exiting. After start the program may forge any message, so
// none of them decides a verdict on time or memory, or causes an install.
const (
	KindReady = "ready"
	// KindRun has the fields of Request.message, in call.go. A flag is "1".
	KindRun = "run"
	// KindImports has modules (list of dotted names), script (a PEP 723 block's TOML),
	// dependencies (list of what the program's "%pip install" lines name) and optional
	// (list of dependencies that it can do without, such as a font).
	KindImports = "imports"
	// KindPackages says that they are in place, and has env (list of NAME=VALUE).
	// With the flag abort, a session's driver runs nothing and says done.
	KindPackages = "packages"
	KindStart    = "start"
	// KindLog has text.
	KindLog = "log"
	// KindResult has json.
	KindResult = "result"
	// KindFailure has text: the uncaught exception, as "TypeError: boom". With the
	// flag syntax, the source did not parse and none of it ran.
	KindFailure = "failure"
	// KindDone has code, the cell's exit code. A cell first waits for the work that it
	// started: for at most 3 s, and never past four fifths of its timeout_ms. The flag
	// busy says that some of that work goes on.
	KindDone = "done"
	// KindInterrupt asks a JavaScript driver to abandon its cell, since a busy
	// event loop never sees a signal.
	KindInterrupt = "interrupt"
)

// Message is one message between the host and a driver.
type Message struct {
	Kind   string
	Fields map[string]string
}

// List encodes items as a field.
func List(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// maxItems keeps a forged list of empty items from costing the host many times its size.
const maxItems = 1 << 18

// List decodes the field called name.
func (m Message) List(name string) []string {
	items := strings.SplitN(m.Fields[name], "\x00", maxItems)
	return items[:len(items)-1]
}

// Send writes the message, leaving out empty fields.
func (m Message) Send(w io.Writer) error {
	head, values, size := []byte(m.Kind), make([]string, 0, len(m.Fields)), 0
	for name, value := range m.Fields {
		if value != "" {
			head = fmt.Appendf(head, " %s:%d", name, len(value))
			values, size = append(values, value), size+len(value)
		}
	}
	// A short message is one write, and a long one is never copied whole.
	const longest = 256 << 10
	out := bufio.NewWriterSize(w, min(len(head)+1+size, longest))
	_, _ = out.Write(append(head, '\n')) // Flush repeats the first error.
	for _, value := range values {
		_, _ = out.WriteString(value)
	}
	return out.Flush()
}

// ErrTooLarge is a message past the reader's limit. It has been skipped, so the next can be read.
var ErrTooLarge = errors.New("the driver's message is too large")

var errGarbled = errors.New("the driver's message has a bad field")

// Receive reads one message whose fields hold at most limit bytes in all.
func Receive(r *bufio.Reader, limit int) (Message, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return Message{}, err
	}
	words := strings.Split(string(line[:len(line)-1]), " ")
	m := Message{Kind: words[0], Fields: make(map[string]string, len(words)-1)}
	var tooLarge error
	for _, word := range words[1:] {
		name, digits, _ := strings.Cut(word, ":")
		size, err := strconv.Atoi(digits)
		if err != nil || size < 0 {
			return m, errGarbled
		}
		if size > limit {
			tooLarge = ErrTooLarge
			if _, err := r.Discard(size); err != nil {
				return m, err
			}
			continue
		}
		limit -= size
		if m.Fields[name], err = readField(r, size); err != nil {
			return m, err
		}
	}
	return m, tooLarge
}

// readField grows its value as bytes arrive, so that a forged length costs little.
func readField(r *bufio.Reader, size int) (string, error) {
	var value strings.Builder
	for value.Len() < size {
		chunk, err := r.Peek(min(size-value.Len(), r.Size()))
		if err != nil {
			return "", err
		}
		// Growing step by step would hold a long value twice.
		if value.Len() >= size/8 {
			value.Grow(size - value.Len())
		}
		value.Write(chunk)
		_, _ = r.Discard(len(chunk)) // what was peeked can always be discarded
	}
	return value.String(), nil
}

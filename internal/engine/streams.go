package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// A stream takes a program's stdout or stderr to the spool and to a live writer.
type stream struct {
	// mu lets text read kept between two writes.
	mu   sync.Mutex
	kept *spool.Buffer
	live io.Writer
	// wrote, when set, is called after each write.
	wrote func()
	// last is the run's stream that was written last.
	last *atomic.Pointer[stream]
	// ended says that the call is over, so that its buffers may have been released.
	ended atomic.Bool
	// broken says that the live writer has failed, which does not stop the program.
	broken atomic.Bool
}

func (s *stream) Write(p []byte) (int, error) {
	if s.ended.Load() {
		return len(p), nil
	}
	s.mu.Lock()
	_, _ = s.kept.Write(p) // it never fails
	s.mu.Unlock()
	s.last.Store(s)
	if s.delivered() {
		_, err := s.live.Write(p)
		s.broken.Store(err != nil)
	}
	if s.wrote != nil {
		s.wrote()
	}
	return len(p), nil
}

// text returns what has been written so far, cut to that many characters.
func (s *stream) text(chars int) (text string, cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept.Text(chars)
}

// latestLine is the last that the program has printed or redrawn, on either stream.
func (r *Run) latestLine() string {
	const longest = 1 << 10
	s := r.printed.Load()
	if s == nil || s.ended.Load() {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	tail := strings.TrimSpace(s.kept.Tail(longest))
	return strings.TrimSpace(tail[strings.LastIndexAny(tail, "\r\n")+1:])
}

// delivered reports whether the live writer has had all of the stream.
func (s *stream) delivered() bool { return s.live != nil && !s.broken.Load() }

// writeLines adds the diagnostics of a compiler or an installer.
func (s *stream) writeLines(text string) {
	if text != "" {
		_, _ = io.WriteString(s, strings.TrimSuffix(text, "\n")+"\n")
	}
}

// inlineOutput puts the output in the outcome, up to max_output characters of each part.
// A test case has a budget too, and its place among the cases.
func (r *Run) inlineOutput(outcome *Outcome, budget *caseBudget, index int) {
	chars, paths := r.job.MaxOutput, []string{output.Stdout, output.Stderr, output.Result}
	parts := []*spool.Buffer{r.output.Stdout, r.output.Stderr, r.output.Result}
	for i, s := range []*stream{r.stdout, r.stderr} {
		// Whoever watched or compared a stream saw its exact bytes.
		if s.live == nil {
			parts[i] = r.collapse(outcome, paths[i], parts[i])
		}
	}
	var texts [3]string
	var cut bool
	for i, room := range budget.divide(parts, chars) {
		if room > 0 {
			texts[i], cut = fit(parts[i], chars, room)
			// A part that is handed over holds its neighbours, which would fill the spool for later cases.
			parts[i].Release()
		} else if !slices.Contains(r.collapsed, paths[i]) &&
			r.sendFromSpool(Stream{Case: index, Path: paths[i]}, parts[i], chars) {
			_, dropped := parts[i].Size()
			outcome.Truncated, cut = outcome.Truncated || dropped > 0, false
		} else {
			texts[i], cut = parts[i].Text(chars)
		}
		outcome.Truncated = outcome.Truncated || cut
		r.reportFault(outcome, paths[i], parts[i])
	}
	outcome.Stdout, outcome.Stderr = texts[0], texts[1]
	if cut {
		// What is left of it is no longer JSON, so it becomes a string.
		outcome.Value, _ = json.Marshal(texts[2])
	} else if texts[2] != "" {
		outcome.Value = json.RawMessage(texts[2])
	}
	if written, _ := r.output.BetweenCalls.Size(); written > 0 {
		outcome.BetweenCalls, cut = r.collapse(outcome, output.BetweenCalls, r.output.BetweenCalls).Text(chars)
		if cut {
			outcome.Truncated = true
			outcome.Notes = append(outcome.Notes, "the middle of what was printed between calls was cut; "+
				"read_file with the path "+output.BetweenCalls+" gives up to 1 MiB of it")
		}
		r.reportFault(outcome, output.BetweenCalls, r.output.BetweenCalls)
	}
}

// reportFault keeps output that the host cut, and no limit, from looking final.
func (r *Run) reportFault(outcome *Outcome, path string, part *spool.Buffer) {
	fault := part.Fault()
	if fault == nil {
		return
	}
	delivered := path == output.Stdout && r.stdout.delivered() || path == output.Stderr && r.stderr.delivered()
	// A case with an expected output is run for its verdict, which needs none of what is kept.
	compared := r.testing && r.stdout.delivered()
	spoiled := part.Spoils(r.job.MaxOutput) && !delivered && !compared
	note := fmt.Sprintf("the middle of %s was lost on the host: %v", strings.TrimPrefix(path, ":"), fault)
	if spoiled || r.testing || !r.job.Options.KeepNothing {
		outcome.Notes = append(outcome.Notes, note)
	}
	outcome.Retry = outcome.Retry || spoiled
	if spoiled && r.job.Options.Compat && outcome.Status == StatusOK {
		// The replaced tools' replies have no place for retry or a note.
		outcome.Status, outcome.ExitCode, outcome.Message = StatusInternalError, exitSandpit, note
	}
}

// sendFromSpool gives the adapter a stream to send from the spool, if it can do that and the stream is long and wanted whole.
func (r *Run) sendFromSpool(name Stream, part *spool.Buffer, chars int) bool {
	written, dropped := part.Size()
	wantedWhole := chars == 0 || int64(chars) >= part.Reader().Size()
	// A result that has lost its middle has to become a string.
	isBrokenJSON := name.Path == output.Result && dropped > 0
	if r.job.Options.SendStream == nil || written <= spool.MaxMemory || !wantedWhole || isBrokenJSON {
		return false
	}
	content, _ := r.output.Open(context.Background(), name.Path) // a stream always opens
	r.job.Options.SendStream(name, content)
	return true
}

// fit is part.Text(chars), cut further until it has at most size bytes.
func fit(part *spool.Buffer, chars, size int) (text string, cut bool) {
	chars = min(cmp.Or(chars, size), size)
	for part.TextSize(chars) > int64(size) {
		chars /= 2
	}
	return part.Text(chars)
}

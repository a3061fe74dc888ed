package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

const (
	barWidth = 20
	barFrame = 100 * time.Millisecond
)

// progressBar shows slow work on the last line of a terminal. Anywhere else it
// shows nothing, so that stderr holds only what programs and commands print.
// It is safe for concurrent use.
type progressBar struct {
	// terminal is nil when stderr is not one.
	terminal *os.File

	mu          sync.Mutex
	message     string
	done, total int
	since       time.Time
	// timer draws the next frame. It is nil while there is nothing to show.
	timer *time.Timer
	drawn bool
}

func (a *app) progress() *progressBar {
	if isTerminal(a.stderr) && os.Getenv("TERM") != "dumb" {
		return &progressBar{terminal: a.stderr.(*os.File)}
	}
	return &progressBar{}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Step shows work of unknown length. An empty message ends it.
func (b *progressBar) Step(message string) {
	if message == "" {
		b.Clear()
		return
	}
	b.Count(0, 0, message)
}

// Count shows that done of total are finished. A total of 0 is unknown.
func (b *progressBar) Count(done, total int, message string) {
	if b.terminal == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.message, b.done, b.total = message, done, total
	if b.timer == nil {
		b.since = time.Now()
		b.timer = time.AfterFunc(barFrame, b.draw)
	}
}

// Clear removes the bar until the next Step or Count.
func (b *progressBar) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	if b.drawn {
		fmt.Fprint(b.terminal, "\r\x1b[K")
		b.drawn = false
	}
}

// Clearing returns a writer that removes the bar before it writes to w.
func (b *progressBar) Clearing(w io.Writer) io.Writer {
	if b.terminal == nil {
		return w
	}
	return writerFunc(func(p []byte) (int, error) {
		b.Clear()
		return w.Write(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (b *progressBar) draw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		return
	}
	columns, _, err := term.GetSize(int(b.terminal.Fd()))
	if err != nil || columns <= 0 {
		columns = 80
	}
	fmt.Fprint(b.terminal, "\r", barLine(b.done, b.total, time.Since(b.since), b.message, columns), "\x1b[K")
	b.drawn = true
	b.timer.Reset(barFrame)
}

func barLine(done, total int, elapsed time.Duration, message string, columns int) string {
	var bar, count string
	if total > 0 {
		bar = strings.Repeat("=", barWidth*min(done, total)/total)
		count = fmt.Sprintf("%d/%d ", done, total)
	} else {
		const block = "<=>"
		const span = barWidth - len(block)
		position := int(elapsed/barFrame) % (2 * span)
		bar = strings.Repeat(" ", min(position, 2*span-position)) + block
	}
	// A message can quote a package name that a program chose.
	message = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, message)
	line := []rune(fmt.Sprintf("[%-*s] %s%s %s", barWidth, bar, count, elapsed.Truncate(time.Second), message))
	return string(line[:min(len(line), columns-1)])
}

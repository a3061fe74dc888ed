// Package batch runs JSON Lines of requests and writes one result a line, in the
// input's order and in bounded memory.
package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/heap"
)

// Results that are ready wait for a slower one before them, up to these bounds.
const (
	maxWaitingPerCore = 1024
	maxWaitingBytes   = 64 << 20
)

// maxRunningBytesPerCore is how much the running lines may hold before a long one waits to be read.
const maxRunningBytesPerCore = 8 << 20

// Options are for one batch. The zero value runs every line and reports nothing.
type Options struct {
	Shard Shard
	// Folder holds the files that lines name. Without it, such lines are refused.
	Folder string
	// Progress is called after each result, from one goroutine.
	Progress func(Summary)
}

// A task is one line on its way to the output.
type task struct {
	// earlier is what a resumed file holds at this line's place.
	earlier place
	// stale says that the earlier result would stand, but for a file that has changed since.
	stale bool
	// record is valid once done is closed.
	record record
	done   chan struct{}
}

// Run runs the requests in input. When ctx ends it stops, having written no result
// that the interruption could have caused.
func Run(ctx context.Context, runner *sandpit.Runner, input io.Reader, output *Output, options Options) (Summary, error) {
	runner = engine.With(runner, func(o *engine.Options) { o.Bulk, o.KeepNothing = true, true })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cores := runtime.GOMAXPROCS(0)
	p := &pipeline{
		runner: runner,
		tasks:  make(chan *task, maxWaitingPerCore*cores),
		// The Runner runs one program a core. The rest are ready to follow at once.
		workers: make(chan struct{}, 2*cores),
		freed:   make(chan struct{}, 1),
		ended:   make(chan struct{}, 1),
	}
	if options.Folder != "" {
		p.folder = newFolder(options.Folder)
		defer p.folder.close()
	}
	var feedErr error
	go func() {
		defer close(p.tasks)
		feedErr = p.feed(ctx, newLines(input, options.Shard), output)
	}()

	summary := Summary{Statuses: map[sandpit.Status]int{}, Verdicts: map[sandpit.Verdict]int{}}
	for {
		var next *task
		select {
		case next = <-p.tasks:
		case <-ctx.Done():
			return summary, ctx.Err()
		}
		if next == nil {
			return summary, output.finish(feedErr)
		}
		<-next.done
		if ctx.Err() != nil {
			return summary, ctx.Err()
		}
		if err := output.write(next.record, next.earlier); err != nil {
			return summary, err
		}
		p.waiting.Add(-int64(len(next.record.text)))
		signal(p.freed)

		summary.count(next)
		if options.Progress != nil {
			options.Progress(summary)
		}
	}
}

type pipeline struct {
	runner *sandpit.Runner
	// folder is nil for an input that is not a file.
	folder  *folder
	tasks   chan *task
	workers chan struct{}
	// waiting is the size of the records that are ready and not yet written. freed says that it fell.
	waiting atomic.Int64
	freed   chan struct{}
	// running is the size of the lines that have a worker. ended says that it fell.
	running atomic.Int64
	ended   chan struct{}
}

// signal wakes the one goroutine that may wait on changed.
func signal(changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}

// feed starts a task for each line, no faster than the output takes them.
func (p *pipeline) feed(ctx context.Context, lines *lines, output *Output) error {
	// The end of ctx ends the running lines, and so this wait.
	lines.whenLong = func() {
		for p.running.Load() >= maxRunningBytesPerCore*int64(runtime.GOMAXPROCS(0)) {
			<-p.ended
		}
	}
	for {
		for p.waiting.Load() > maxWaitingBytes {
			select {
			case <-p.freed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return output.checkExhausted()
		} else if err != nil {
			return err
		}

		t := &task{done: make(chan struct{})}
		if t.record, t.earlier, err = output.lookUp(line); err != nil {
			return err
		}
		if t.earlier.kept {
			if t.stale, err = p.isStale(t.record, line); err != nil {
				return err
			}
			t.earlier.kept = !t.stale
		}
		finish := func() {
			p.waiting.Add(int64(len(t.record.text)))
			close(t.done)
		}
		if t.earlier.kept {
			finish()
		} else {
			p.workers <- struct{}{}
			size := int64(len(line.text))
			p.running.Add(size)
			go func() {
				t.record = p.execute(ctx, line)
				heap.Answered(line.text)
				finish()
				p.running.Add(-size)
				signal(p.ended)
				<-p.workers
			}()
		}
		select {
		case p.tasks <- t:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isStale reports whether a file that l names has changed since its earlier result.
func (p *pipeline) isStale(earlier record, l line) (bool, error) {
	if earlier.FilesDigest == "" {
		return false, nil
	}
	request, _ := parse(bytes.Clone(l.text), new(json.RawMessage)) // A line that has a files digest was parsed before.
	digest, unreadable := p.folder.digest(&request.TestRequest)
	// The input has most likely been moved, and to go on would replace every result with a refusal.
	if unreadable != "" && earlier.Status != sandpit.StatusRefused {
		return false, fmt.Errorf("line %d has a result, but its file %.200q is no longer readable in the input's folder; %w",
			l.number, unreadable, errMismatch)
	}
	return digest != earlier.FilesDigest, nil
}

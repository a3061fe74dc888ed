package engine

import (
	"bytes"
	"context"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/text"
)

// Await waits for a caller's run to end, for at most that long, and describes it. With stop it ends the run first.
// The end of ctx ends only the wait.
func (e *Engine) Await(ctx context.Context, options Options, id string, wait time.Duration, stop bool) *Reply {
	l := e.longRuns.find(options.Caller, id)
	if l == nil {
		return &Reply{Outcome: &Outcome{Verdict: Blame(e.noRunToAwait(options.Caller, id))}}
	}
	defer l.record.Release()
	if options.Taken != nil {
		options.Taken()
	}
	if stop && !l.hasEnded() {
		l.stop(errStoppedByCaller)
		wait = forever
	}
	if err := l.await(ctx, wait, options); err != nil {
		return &Reply{Outcome: &Outcome{Verdict: Blame(err), Tag: l.tag}}
	}
	return e.reply(l, options)
}

// Forget removes what is kept of a caller's run that has ended.
func (e *Engine) Forget(caller, id string) { e.results.Remove(caller, id) }

func (e *Engine) noRunToAwait(caller, id string) error {
	if s := e.sessions.use(caller, id); s != nil {
		e.sessions.release(s)
		return Refuse(ErrNotFound, "that is a session; give the id that came with the status running")
	}
	return e.noRun(caller, id)
}

// await passes on the run's steps and output until it ends or the time is up.
func (l *longRun) await(ctx context.Context, wait time.Duration, options Options) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	if options.Watch != nil {
		options.Watch(l.latestLine)
	}
	listener, streamer := progress.From(ctx), newStreamer(l.record, options.Stream)
	l.mu.Lock()
	// Steps that are over are no news.
	told := len(l.steps)
	if l.step != "" {
		told--
	}
	l.mu.Unlock()
	for over := false; ; {
		var printed <-chan struct{}
		if streamer != nil {
			printed = l.printed.next()
		}
		stepped := l.stepped.next()
		steps, step := l.stepsAfter(told)
		if told += len(steps); listener != nil {
			tell(listener, steps, step)
		}
		if err := streamer.send(steps, l.hasEnded()); err != nil {
			return err
		}
		if over {
			return nil
		}
		select {
		case <-printed:
		case <-stepped:
		case <-l.done:
			over = true
		case <-timer.C:
			over = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stepsAfter returns the steps after the first few, and the one in progress.
func (l *longRun) stepsAfter(told int) (steps []string, step string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.steps[told:], l.step
}

func tell(listener progress.Listener, steps []string, inProgress string) {
	for _, step := range steps {
		listener(step)
	}
	if inProgress == "" {
		listener("")
	}
}

func (l *longRun) latestLine() string {
	l.mu.Lock()
	r := l.run
	l.mu.Unlock()
	if r == nil {
		return ""
	}
	return r.latestLine()
}

// A streamer reads a run's output from its record, so a slow caller costs no memory and never holds up the program.
type streamer struct {
	to      func(event, text string) error
	streams [2]followed
	piece   []byte
}

type followed struct {
	event    string
	follower *spool.Follower
	// partial is the start of a character whose end is still to come.
	partial []byte
}

const streamPiece = 16 << 10

func newStreamer(record *output.Record, to func(event, text string) error) *streamer {
	if to == nil {
		return nil
	}
	return &streamer{to: to, piece: make([]byte, streamPiece), streams: [2]followed{
		{event: "stdout", follower: record.Stdout.Follow()}, {event: "stderr", follower: record.Stderr.Follow()},
	}}
}

// send passes on the steps, and all that has been printed since it was last called. s may be nil.
func (s *streamer) send(steps []string, last bool) error {
	if s == nil {
		return nil
	}
	for _, step := range steps {
		if err := s.to("progress", step); err != nil {
			return err
		}
	}
	for i := range s.streams {
		f := &s.streams[i]
		f.follower.Advance()
		for ended := false; !ended; {
			kept := copy(s.piece, f.partial)
			n, err := f.follower.Read(s.piece[kept:])
			// A failed read of the spool is the buffer's Fault, which the result reports.
			ended = err != nil
			whole := s.piece[:kept+n]
			if !ended || !last {
				whole = text.WholeRunes(whole)
			}
			f.partial = bytes.Clone(s.piece[len(whole) : kept+n])
			if len(whole) == 0 {
				continue
			}
			if err := s.to(f.event, string(whole)); err != nil {
				return err
			}
		}
	}
	return nil
}

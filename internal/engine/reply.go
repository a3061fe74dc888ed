package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// maxTestResultBytes is past what JSON can make of the output that test cases share.
const maxTestResultBytes = 1 << 30

// A Reply describes a long run, which may still be running.
type Reply struct {
	*Outcome
	// IsTests says that it runs test cases. Once they have ended, TestResult has what they wrote, and must be closed.
	IsTests    bool
	TestResult io.ReadCloser
}

func (e *Engine) reply(l *longRun, options Options) *Reply {
	outcome, r := l.describe()
	running := outcome.Status == StatusRunning
	switch {
	case l.isTests && !running:
		return testsReply(l, outcome)
	case l.isTests:
	case options.OnlyNewOutput:
		var fresh *output.Record
		fresh, outcome.Truncated = e.takeNewOutput(l, running)
		defer fresh.Release()
		e.inlineRecord(outcome, fresh, l.maxOutput, options)
	case running:
		r.inlineSoFar(outcome, options)
	default:
		e.inlineRecord(outcome, l.record, l.maxOutput, options)
	}
	return &Reply{Outcome: outcome, IsTests: l.isTests}
}

// describe returns the outcome so far, with no output, and the Run if that goes on.
func (l *longRun) describe() (*Outcome, *Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outcome != nil {
		l.collected.Store(true)
		outcome := *l.outcome
		outcome.Notes, outcome.Files = slices.Clone(outcome.Notes), slices.Clone(outcome.Files)
		return &outcome, nil
	}
	l.announced.Store(true)
	outcome := &Outcome{Verdict: Verdict{Status: StatusRunning, ExitCode: exitRunning}, ID: l.name.id, Tag: l.tag}
	if l.step != "" {
		outcome.Notes = []string{"in progress: " + l.step}
	}
	if l.run != nil {
		l.run.describeSoFar(outcome)
	}
	return outcome, l.run
}

// describeSoFar reads only what the run's own goroutine has published.
func (r *Run) describeSoFar(outcome *Outcome) {
	if s := r.joined.Load(); s != nil {
		outcome.Session = s.name.id
	}
	outcome.Notes = append(outcome.Notes, r.job.Notes...)
	if r.state.hasBegun() {
		outcome.Duration, outcome.Isolation = time.Since(*r.began.Load()), r.latest.Load().isolation()
	} else {
		outcome.Notes = append(outcome.Notes, "the program has not begun yet")
	}
}

func testsReply(l *longRun, outcome *Outcome) *Reply {
	_, dropped := l.record.Result.Size()
	if fault := l.record.Result.Fault(); dropped > 0 {
		outcome.Verdict = Blame(fmt.Errorf("the tests ran, but their result was lost: %w", cmp.Or(fault, ErrTooLarge)))
	}
	reply := &Reply{Outcome: outcome, IsTests: true}
	if written, _ := l.record.Result.Size(); written > 0 && dropped == 0 {
		reply.TestResult, _ = l.record.Open(context.Background(), output.Result) // a stream always opens
	}
	return reply
}

// inlineRecord gives an outcome the output of a record that is no longer written, as its run would have.
func (e *Engine) inlineRecord(outcome *Outcome, record *output.Record, maxOutput int, options Options) {
	r := &Run{call: &call{engine: e, job: Job{MaxOutput: maxOutput, Options: options}}, output: record}
	r.stdout, r.stderr = new(stream), new(stream)
	defer r.cleanups.run()
	notes := outcome.Notes
	outcome.Notes = nil
	r.inlineOutput(outcome, nil, 0)
	r.noteRedraws(outcome)
	outcome.Notes = union(notes, outcome.Notes)
}

// takeNewOutput copies what no earlier call has taken. cut says that some of that was not kept.
func (e *Engine) takeNewOutput(l *longRun, running bool) (fresh *output.Record, cut bool) {
	l.showing.Lock()
	defer l.showing.Unlock()
	from, fresh := l.record, output.NewRecord(e.spool, MaxOutputBytes+spool.MaxMemory)
	if l.shown[0] == nil {
		l.shown = [2]*spool.Follower{from.Stdout.Follow(), from.Stderr.Follow()}
	}
	take := func(to *spool.Buffer, from *spool.Follower) {
		if from.Advance(); running {
			from.LeavePartialCharacter()
		}
		if unread := from.Unread(); unread > 0 {
			copied, _ := io.Copy(to, from) // Either buffer's failure is its Fault.
			cut = cut || copied != unread
		}
	}
	take(fresh.Stdout, l.shown[0])
	take(fresh.Stderr, l.shown[1])
	if !running {
		take(fresh.Result, from.Result.Follow())
		take(fresh.BetweenCalls, from.BetweenCalls.Follow())
	}
	return fresh, cut
}

// inlineSoFar gives an outcome all that a running program has printed, cut to the job's MaxOutput.
func (r *Run) inlineSoFar(outcome *Outcome, options Options) {
	chars := r.job.MaxOutput
	part := func(s *stream, path string) string {
		written, dropped := s.kept.Size()
		if chars > 0 && int64(chars) < written {
			text, cut := s.text(chars)
			outcome.Truncated = outcome.Truncated || cut
			return text
		}
		outcome.Truncated = outcome.Truncated || dropped > 0
		follower := s.kept.Follow().Advance()
		if follower.LeavePartialCharacter(); options.SendStream == nil || written <= spool.MaxMemory {
			return follower.Text()
		}
		options.SendStream(Stream{Path: path}, r.output.Holding(follower))
		return ""
	}
	outcome.Stdout, outcome.Stderr = part(r.stdout, output.Stdout), part(r.stderr, output.Stderr)
}

// noRun refuses an id that names nothing of the caller's.
func (e *Engine) noRun(caller, id string) error {
	if e.results.Evicted(caller, id) {
		return Refuse(ErrNotFound, "the run's files and output were removed early, to make room for those of later runs; "+
			"run the program again")
	}
	return Refuse(ErrNotFound, "no run or session has the id %.80q; a run's files stay for %.0f minutes, "+
		"or until their space is needed, so run the program again", id, output.Lifetime.Minutes())
}

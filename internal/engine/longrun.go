package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/engine/queue"
	"github.com/sandpit/sandpit/internal/progress"
)

// errStoppedByCaller is the cause with which a wait stops a long run.
var errStoppedByCaller = errors.New("the program was stopped on request")

// A longRun is a call that goes on by itself, so that its caller can leave, and come back or follow its output.
// It is in longRuns until it ends. It then stays as the Summary of its Record, and an ordinary run gets one there too.
type longRun struct {
	name      sessionName
	tag       json.RawMessage
	maxOutput int
	isTests   bool
	record    *output.Record

	stop context.CancelCauseFunc
	// placed is closed by place, once the run has a slot or waits in line.
	placed chan struct{}
	place  func()
	// done is closed once outcome is set. That has no output, which stays in record.
	done    chan struct{}
	outcome *Outcome
	// announced says that a reply has given its id and no result, and collected that one has given the result.
	announced, collected atomic.Bool
	printed, stepped     signal

	mu sync.Mutex
	// run is nil for tests, and once it has ended.
	run *Run
	// steps are the slow steps so far, and step the one in progress.
	steps []string
	step  string

	// showing guards shown, which is where in stdout and stderr the last reply with OnlyNewOutput ended.
	showing sync.Mutex
	shown   [2]*spool.Follower
}

// maxSteps bounds what a long run remembers. An install reports a handful.
const maxSteps = 256

// Detached says whether the job must run through Engine.Detach.
func (job *Job) Detached() bool {
	return job.Wait > 0 || job.Options.Key.Name != "" || job.Options.Stream != nil
}

// Tests runs a job's test cases as the long run with that id, and writes their result to w.
type Tests func(ctx context.Context, job Job, id string, w io.Writer) (v Verdict, began bool)

// Detach starts a job as a long run, or finds the one with its key, and waits as Await does, for job.Wait or else to the end.
// With tests, that is what runs. The end of ctx stops a run that nobody could find again.
func (e *Engine) Detach(ctx context.Context, job Job, tests Tests) *Reply {
	if job.Progress != nil {
		ctx = progress.With(ctx, both(progress.From(ctx), job.Progress))
	}
	l, err := e.longRuns.begin(&job, func() *longRun { return e.startLongRun(job, tests) })
	if err != nil {
		// The call is observed and released as any refused one is.
		job.Refusal, job.isTest = err, tests != nil
		if refused := e.Run(ctx, job); l == nil {
			return &Reply{Outcome: refused}
		}
	}
	defer l.record.Release()
	if job.Wait > 0 {
		l.awaitPlace()
	}
	if err := l.await(ctx, cmp.Or(job.Wait, forever), job.Options); err != nil {
		if job.Options.Key.Name == "" {
			l.stop(nil)
			<-l.done
		}
		return &Reply{Outcome: &Outcome{Verdict: Blame(err), Tag: l.tag}}
	}
	return e.reply(l, job.Options)
}

// awaitPlace makes a refusal the reply however short the wait, and keeps a session's calls in the order of their replies.
func (l *longRun) awaitPlace() {
	select {
	case <-l.placed:
	case <-l.done:
	case <-time.After(time.Second): // It has a slot, and waits for memory.
	}
}

func both(first progress.Listener, second func(string)) progress.Listener {
	return func(message string) {
		if first != nil {
			first(message)
		}
		if message != "" {
			second(message)
		}
	}
}

// startLongRun returns with the record held for its caller.
func (e *Engine) startLongRun(job Job, tests Tests) *longRun {
	l := &longRun{tag: job.Tag, maxOutput: job.MaxOutput, isTests: tests != nil, done: make(chan struct{})}
	l.placed = make(chan struct{})
	l.place = sync.OnceFunc(func() { close(l.placed) })
	ctx, stop := context.WithCancelCause(queue.OnWait(progress.With(context.Background(), l.report), l.place))
	// What belongs to one waiting caller is for each wait to do.
	job.Progress, job.Options.Stream, job.Options.Watch, job.Options.SendStream = nil, nil, nil, nil
	var work func() (outcome *Outcome, began bool)
	if tests == nil {
		// Each reply reads the output from the record.
		job.Options.SendStream = func(_ Stream, content io.ReadCloser) { content.Close() }
		ctx, r := e.newRun(ctx, job)
		r.long, r.stdout.wrote, r.stderr.wrote = l, l.printed.notify, l.printed.notify
		l.run, l.record, l.name = r, r.output.Hold(), sessionName{job.Options.Caller, r.id()}
		work = func() (*Outcome, bool) {
			defer r.finishAnyway()
			return r.conclude(r.execute(ctx)), r.state.hasBegun()
		}
	} else {
		l.record, l.name = output.NewRecord(e.spool, maxTestResultBytes), sessionName{job.Options.Caller, job.Options.newID()}
		if job.Refusal == nil {
			l.place() // Tests wait for as long as it takes.
		}
		work = func() (*Outcome, bool) {
			verdict, began := tests(ctx, job, l.name.id, l.record.Result)
			return &Outcome{Verdict: verdict, Tag: job.Tag}, began
		}
	}
	l.stop = stop
	l.record.Hold()
	go func() {
		outcome, began := survive(work)
		stop(nil)
		e.endLongRun(l, &job, outcome, began)
	}()
	return l
}

// survive turns a panic into an outcome, since no server stands between a long run and the end of the process.
func survive(work func() (*Outcome, bool)) (outcome *Outcome, began bool) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic in a long run", "cause", cause, "stack", string(debug.Stack()))
			outcome, began = &Outcome{Verdict: Blame(fmt.Errorf("internal error: %v; the log has the details", cause))}, true
		}
	}()
	return work()
}

func (e *Engine) endLongRun(l *longRun, job *Job, outcome *Outcome, began bool) {
	defer l.record.Release()
	// A call that was turned away has done nothing, so its repeat is a new call.
	turnedAway := !began && (outcome.Retry || outcome.Err != nil)
	if outcome.ID == "" && (!turnedAway || l.announced.Load()) {
		outcome.ID, l.record.SummarySize = l.name.id, summarySize(outcome)
		e.results.Add(l.name.caller, l.name.id, l.record.Hold(), l.kind(job, output.Plain))
	}
	l.conclude(outcome)
	e.longRuns.end(l, job, turnedAway)
	close(l.done)
}

// kind says under which budget to keep a run that would otherwise be of the usual kind. l may be nil.
func (l *longRun) kind(job *Job, usual output.Kind) output.Kind {
	switch {
	case l != nil && l.announced.Load():
		return output.Awaited
	case job.Options.Key.Name != "" && usual == output.Plain:
		return output.Repeatable
	}
	return usual
}

// conclude keeps all of an outcome but its output.
func (l *longRun) conclude(outcome *Outcome) {
	kept := *outcome
	kept.Stdout, kept.Stderr, kept.BetweenCalls, kept.Value, kept.diagnostics, kept.Tag = "", "", "", nil, "", l.tag
	kept.Notes = slices.DeleteFunc(slices.Clone(kept.Notes), isAboutRedraws)
	l.mu.Lock()
	l.outcome, l.run = &kept, nil
	l.mu.Unlock()
	l.record.Summary.Store(l)
}

func summarySize(outcome *Outcome) int {
	size := len(outcome.Tag) + len(outcome.Message)
	for _, line := range slices.Concat(outcome.Notes, outcome.Installed) {
		size += len(line)
	}
	return size
}

// finished stands for the done channel of every ordinary run.
var finished = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// summarize lets Await find an ordinary run that has been kept.
func (r *Run) summarize(outcome *Outcome) {
	if r.long == nil && outcome.ID != "" {
		l := &longRun{tag: r.job.Tag, maxOutput: r.job.MaxOutput, record: r.output, done: finished}
		l.conclude(outcome)
	}
}

func (l *longRun) hasEnded() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (l *longRun) report(message string) {
	l.mu.Lock()
	if l.step = message; message != "" && len(l.steps) < maxSteps {
		l.steps = append(l.steps, message)
	}
	l.mu.Unlock()
	l.stepped.notify()
}

// forever is a wait that outlasts any run.
const forever = 100 * 365 * 24 * time.Hour

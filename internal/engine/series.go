package engine

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// A Series is a program that is prepared once and then tried many times, each in a
// fresh sandbox. It keeps no files. Package judge makes tests of it.
type Series struct {
	*call
	// first only prepares the program.
	first  *Run
	budget *caseBudget
	// helpers are released with it.
	helpers []*Series
	runTime atomic.Int64
	// limitNotes are the last trial's, and the same for all.
	limitNotes atomic.Pointer[[]string]
}

// A SeriesOutcome is what came of a Series as a whole.
type SeriesOutcome struct {
	Verdict
	// Stderr holds the compiler's or the installer's diagnostics.
	Stderr           string
	Notes, Installed []string
	// Began says that the program has begun at least once.
	Began bool
}

// RunSeries prepares a job's program and passes it to use, whose verdict or error becomes the outcome's.
func (e *Engine) RunSeries(ctx context.Context, job Job, use func(context.Context, *Series) (Verdict, error)) SeriesOutcome {
	ctx, s := e.newSeries(ctx, job)
	defer s.release()
	var verdict Verdict
	// The engine's Close waits for the call's line too.
	ctx, leave, err := e.life.enter(ctx)
	if err == nil {
		defer leave()
		defer s.finishAnyway()
		verdict, err = s.execute(ctx, use)
	}

	p := cmp.Or(s.latest.Load(), s.first.prepared)
	outcome := SeriesOutcome{Verdict: verdict, Installed: p.installed(), Began: s.anyBegan.Load()}
	outcome.Notes = slices.Concat(s.notes, p.notes(), *cmp.Or(s.limitNotes.Load(), new([]string)), isolationNotes(p.isolation()))
	if err != nil {
		outcome.Verdict = Blame(err)
		outcome.Notes = append(outcome.Notes, job.unbuiltNotes(outcome.Status)...)
	} else if p.product != nil {
		outcome.diagnostics += p.product.Warnings
	}
	// They are cut as a stream would be.
	_, _ = io.WriteString(s.first.output.Stderr, outcome.diagnostics) // a spool buffer never fails
	outcome.Stderr, _ = s.first.output.Stderr.Text(job.MaxOutput)
	s.finish(p, outcome.Verdict, time.Duration(s.runTime.Load()))
	return outcome
}

func (e *Engine) newSeries(ctx context.Context, job Job) (context.Context, *Series) {
	job.Options.Bulk = true
	job.Input, job.Stdout, job.Stderr = nil, nil, nil
	ctx, c := e.newCall(ctx, job)
	c.testing = true
	return ctx, &Series{call: c, first: c.newRun(Trial{})}
}

func (s *Series) execute(ctx context.Context, use func(context.Context, *Series) (Verdict, error)) (_ Verdict, err error) {
	defer func() { err = whyEnded(ctx, err) }()
	if s.job.Refusal != nil {
		return Verdict{}, s.job.Refusal
	}
	release, err := s.engine.admission.admitTests(ctx, s.job.Options.Caller)
	if err != nil {
		return Verdict{}, err
	}
	defer release()
	if err := s.engine.CheckAudit(); err != nil {
		return Verdict{}, err
	}
	if err := s.prepare(ctx); err != nil {
		return Verdict{}, err
	}
	return use(ctx, s)
}

func (s *Series) prepare(ctx context.Context) (err error) {
	if s.first.slot, err = s.Admit(ctx); err != nil {
		return err
	}
	defer s.first.slot.End()
	s.event.QueueWait = time.Since(s.arrived)
	return s.first.tryUntilDone(ctx, retryPlan{prepareOnly: true})
}

// Helper prepares another program for the same call, such as a checker. It shares no sandbox with the first.
func (s *Series) Helper(ctx context.Context, job Job) (*Series, error) {
	job.Policy, job.Options = s.job.Policy, Options{Caller: s.job.Options.Caller, OneShot: s.job.Options.OneShot}
	ctx, helper := s.engine.newSeries(ctx, job)
	s.helpers, helper.contacts = append(s.helpers, helper), s.contacts
	return helper, helper.prepare(ctx)
}

func (s *Series) release() {
	for _, helper := range s.helpers {
		helper.release()
	}
	s.first.output.Release()
	s.releasePackages()
}

// Admit waits for a slot, which must be ended. A series gets one a core, and is never refused as busy.
func (s *Series) Admit(ctx context.Context) (*Slot, error) {
	return s.engine.admission.admit(ctx, s.job.Policy, s.job.Options)
}

// ShareOutput divides the output that a reply may hold among that many trials. It comes before any is concluded.
func (s *Series) ShareOutput(trials int) { s.budget = newCaseBudget(trials) }

// NewBuffer returns room outside the server's memory, which must be released.
func (s *Series) NewBuffer() *spool.Buffer { return s.engine.spool.NewBuffer(math.MaxInt64) }

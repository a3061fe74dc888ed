package judge0

import (
	"bytes"
	"context"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// execute builds the program once, and runs it as the engine runs test cases: one a core, with none of a notebook's habits.
func (s *submission) execute(ctx context.Context, runner *sandpit.Runner, job engine.Job) (*result, engine.SeriesOutcome) {
	// A limit on the clock that the site did not choose then leaves out the time spent waiting for a core.
	job.DefaultTimeout = !s.choseWallTime
	if job.Refusal == nil {
		if job.Program.NoAssertions = true; !s.language.findsSources {
			job.Program.Sources = job.Program.Sources[:1]
		}
	}
	var compileOutput string
	if job.Refusal == nil && s.language.isMultiFile() {
		compiled := s.compileProject(ctx, runner, job.Program)
		if compileOutput = compiled.Stderr; compiled.Status != engine.StatusOK {
			return s.notRun(compiled), compiled
		}
	}

	var r *result
	runAll := func(ctx context.Context, series *engine.Series) (v engine.Verdict, err error) {
		var runs []*result
		for len(runs) < int(s.limits[numberOfRuns]) && (r == nil || r.status == accepted) {
			if r, v, err = s.try(ctx, series, &job); err != nil {
				return v, err
			}
			runs = append(runs, r)
		}
		r.average(runs)
		return v, nil
	}
	outcome := engine.Of(runner).RunSeries(ctx, job, runAll)
	if r == nil {
		return s.notRun(outcome), outcome
	}
	r.compileOutput = compileOutput + outcome.Stderr
	return r, outcome
}

// configure sets what holds for all of a submission's sandboxes.
func (s *submission) configure(o *engine.Options) {
	// Judge0 has no packages beyond the standard ones, and a contest's rules may count on that.
	o.NoPackages, o.Plain = true, true
	o.BeforeRun = func(context.Context) { s.started.Store(true) }
}

// try runs the program once.
func (s *submission) try(ctx context.Context, series *engine.Series, job *engine.Job) (*result, engine.Verdict, error) {
	slot, err := series.Admit(ctx)
	if err != nil {
		return nil, engine.Verdict{}, err
	}
	defer slot.End()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	room := int(s.limits[maxFileSize]) << 10
	stdout, stderr := &capture{room: room, stop: stop}, &capture{room: room, stop: stop}
	tried, err := series.Try(ctx, slot, engine.Trial{Stdin: job.Stdin, Args: job.Args, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return nil, engine.Verdict{}, err
	}
	defer tried.Close()
	r := s.judge(tried.Outcome, job.CPULimit, stdout, stderr)
	if r.status != accepted {
		// The audit log and the metrics then say what they say of a failed test.
		tried.Status = engine.StatusError
	}
	return r, tried.Verdict, nil
}

// A capture keeps a stream's exact bytes, and stops a program that writes more than it has room for.
type capture struct {
	room int
	stop context.CancelCauseFunc

	mu         sync.Mutex
	kept       bytes.Buffer
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n, _ := c.kept.Write(p[:min(len(p), c.room-c.kept.Len())]); n < len(p) {
		c.overflowed = true
		c.stop(engine.ErrStopped)
	}
	return len(p), nil
}

func (c *capture) content() (text string, overflowed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kept.String(), c.overflowed
}

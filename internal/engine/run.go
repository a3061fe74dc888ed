package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/packages"
)

// A Run is one run of a job's program: the only one, or that of a test case.
type Run struct {
	*call
	trial Trial
	state runState

	// Each step of execute adds one of these.
	slot     *Slot
	prepared *prepared
	lease    *lease
	visit    *packages.Visit
	ending   ending
	changes  changes

	output         *output.Record
	stdout, stderr *stream
	// collapsed are the paths of the streams whose redraws the outcome leaves out.
	collapsed []string
	// cleanups are run once the outcome is made and the files are safe.
	cleanups cleanups

	id func() string
	// long is nil for a run that its caller waits for. The rest is for other goroutines that describe the run.
	long    *longRun
	joined  atomic.Pointer[session]
	began   atomic.Pointer[time.Time]
	printed atomic.Pointer[stream]
}

// Run runs a job to its end, in the caller's goroutine: a new one would have to grow its stack first.
// Detach, in longrun.go, starts one that goes on by itself.
func (e *Engine) Run(ctx context.Context, job Job) *Outcome {
	ctx, r := e.newRun(ctx, job)
	if job.Options.Watch != nil {
		job.Options.Watch(r.latestLine)
	}
	defer r.finishAnyway()
	return r.conclude(r.execute(ctx))
}

func (e *Engine) newRun(ctx context.Context, job Job) (context.Context, *Run) {
	ctx, c := e.newCall(ctx, job)
	r := c.newRun(Trial{Stdin: job.Stdin, Input: job.Input, Args: job.Args, Stdout: job.Stdout, Stderr: job.Stderr})
	r.id = sync.OnceValue(c.job.Options.newID)
	return ctx, r
}

// execute is the path of every program. Its error is what kept the program from running to its end.
func (r *Run) execute(ctx context.Context) (err error) {
	ctx, leave, err := r.engine.life.enter(ctx)
	if err != nil {
		return err
	}
	r.cleanups.add(leave)
	r.cleanups.add(r.releasePackages)
	defer func() { err = whyEnded(ctx, err) }()
	if r.job.Refusal != nil {
		return r.job.Refusal
	}

	// A session's calls run one at a time: session.go.
	if r.job.Session != "" {
		if ctx, err = r.joinSession(ctx); err != nil {
			return err
		}
	}

	// Wait for a slot on the machine, and in a container for memory: admit.go.
	r.slot, err = r.engine.admission.admit(ctx, r.job.Policy, r.job.Options)
	r.event.QueueWait = time.Since(r.arrived)
	if err != nil {
		return err
	}
	r.cleanups.add(r.slot.End)
	if err := r.engine.CheckAudit(); err != nil {
		return err
	}
	if r.long != nil {
		r.long.place()
	}

	return r.tryUntilDone(ctx, retryPlan{})
}

// tryUntilDone is the one retry loop. decide, in retry.go, never lets a program that may have run be tried again.
func (r *Run) tryUntilDone(ctx context.Context, plan retryPlan) error {
	defer r.gatherContacts()
	for {
		// Choose the tier, analyse, install and build: prepare.go.
		err := r.prepare(ctx)

		// Take a sandbox and run the program in it: attempt.go.
		var withdrawn withdrawal
		if err == nil && !plan.prepareOnly {
			withdrawn, err = r.attempt(ctx, plan)
			r.noteNeed(err)
		}

		switch decide(r.factsAfter(ctx, plan, withdrawn, err)) {
		case noRetry:
			return err
		case retryWithPackages:
			plan.skipPool = false
		case retryPreloaded:
			plan.preloaded, plan.skipPool, plan.hasMoved = withdrawn.preloaded, false, true
		case retryNotPreloaded:
			plan.preloaded, plan.skipPool = nil, false
		case retryInNewSandbox:
			// What befell this sandbox while it waited has probably befallen its neighbours.
			r.engine.sandboxes.pool.Flush(r.lease.poolKey)
			plan.skipPool = true
		case retryAfterProbe:
			// The next choice of tier then gets another, or a refusal with the fix.
			r.engine.placer.probeAgain(ctx, r.job.Policy, r.prepared.runtime)
			r.prepared = nil
			plan.preloaded, plan.skipPool, plan.hasProbed = nil, false, true
		}
	}
}

// conclude makes the outcome. err is that of execute.
func (r *Run) conclude(err error) *Outcome {
	r.collectBackground(err)

	// Decide the status and word the error: verdict.go.
	outcome := r.judge(err)
	outcome.Tag = r.job.Tag
	r.inlineOutput(outcome, nil, 0)
	outcome.Notes = slices.Concat(r.notes, r.prepared.notes(), outcome.Notes)
	outcome.Installed = union(r.prepared.installed(), outcome.Installed)

	// List, save and keep the program's files: files.go, save.go and copies.go.
	if inspect := r.job.Options.Inspect; inspect != nil && err == nil && r.state.hasBegun() {
		inspect(r.readAnywhere)
	}
	r.listFiles(outcome)
	r.reportRemoved()
	r.findChanges(outcome)
	r.saveFiles(outcome)
	copyFiles := r.keep(outcome)
	r.noteChanges(outcome)
	r.noteRedraws(outcome)

	r.leaveSession(outcome)
	r.summarize(outcome)
	if r.lease != nil && r.session == nil {
		r.event.Pool = hitOrMiss(r.lease.warm)
	}
	// The engine's Close waits only until the release.
	defer r.releaseAfter(copyFiles)
	r.finish(r.prepared, outcome.Verdict, outcome.Duration)
	return outcome
}

// releaseAfter gives up the sandbox and the slot. Files that are to be kept are
// first copied out of the sandbox, while the reply is on its way.
func (r *Run) releaseAfter(copyFiles func()) {
	release := func() {
		r.output.Release()
		r.cleanups.run()
	}
	if copyFiles == nil {
		release()
		return
	}
	go func() {
		copyFiles()
		release()
	}()
}

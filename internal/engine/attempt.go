package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/engine/hint"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// An ending is what the host saw of a program that began.
type ending struct {
	// start is when the sandbox had all that it needed. By the time that a busy
	// host hears of the beginning, a short program may be over.
	start time.Time
	// paused is how much of duration the host stood still.
	duration, paused time.Duration
	// outOfCPU says that it timed out by its CPU limit.
	timedOut, outOfCPU bool
	// stopped says that its trial was ended with ErrStopped.
	stopped bool
	exit    sandbox.Exit
	report  lang.Report
}

// attempt runs the program in one sandbox. An error is not the program's doing, or is its packages'.
func (r *Run) attempt(ctx context.Context, plan retryPlan) (withdrawn withdrawal, err error) {
	r.state.set(idle)
	if r.lease, err = r.acquire(ctx, plan); r.lease != nil {
		r.cleanups.add(r.lease.release)
	}
	if r.session != nil && r.lease != nil {
		defer r.endCell()
		if err == nil {
			err = r.readStreamedInput()
		}
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return withdrawal{}, err
	}

	r.lease.services.Open(r.job.Policy.services)
	if err := r.openGateway(ctx); err != nil {
		return withdrawal{}, err
	}
	defer r.visit.End()

	g := r.startGuard(ctx)
	switch err = r.upload(ctx); {
	case err != nil:
	case r.lease.driver != nil:
		withdrawn, err = r.callDriver(ctx, g, plan)
	default:
		err = r.runCommand(ctx, g)
	}
	fired, cause := r.endGuard(g)
	if r.addUnflushed(ctx); fired {
		return withdrawal{}, cause
	}
	if err == nil && withdrawn == (withdrawal{}) {
		err = r.checkBegun()
	}
	return withdrawn, err
}

// checkBegun fails for a driver that ended before the program, and not because of it.
func (r *Run) checkBegun() error {
	if r.state.hasBegun() || r.ending.report.Failure != "" || r.ending.exit.OutOfMemory {
		return nil
	}
	complaint := hint.ErrorLine(r.output.Stderr.Tail(evidenceSize))
	return fmt.Errorf("%w: its driver ended with code %d: %s", errStalled, r.ending.exit.Code, complaint)
}

// upload gives the sandbox the program's files, its input, its packages and its memory limit.
func (r *Run) upload(ctx context.Context) error {
	if err := r.checkSessionRoom(ctx); err != nil {
		return err
	}
	box, p := r.lease.box, r.prepared
	err := cmp.Or(box.Put(box.Dirs.Workspace, r.job.Program.Files), r.putStreamed(), r.readyHostedFolders())
	for name, content := range r.trial.Files {
		err = cmp.Or(err, box.PutContent(box.Dirs.Workspace, name, content, false))
	}
	if p.product != nil {
		err = cmp.Or(err, box.Put(toolchain.OutDir(box.Dirs), p.product.Files))
	}
	if r.lease.driver == nil || !p.abilities().ReportsImports {
		err = cmp.Or(err, r.showPackages())
	}
	if err == nil {
		err = r.putInput()
	}
	if err == nil && r.mustConfirmUpload() {
		_, err = box.Sync(ctx)
	}
	return cmp.Or(err, box.Begin(r.job.Memory))
}

// largeInput is as much as takes the guest a noticeable time to write, which is not the program's.
const largeInput = 64 << 10

// mustConfirmUpload says whether to wait for the guest's answer, which shows that the files fitted and that
// a guest from the pool still lives. For a lone file that may be tried again, word of its beginning shows as much.
func (r *Run) mustConfirmUpload() bool {
	switch {
	case r.session != nil:
		return false
	case len(r.job.Program.Files)+len(r.job.Streamed) > 1 || len(r.trial.Files) > 0 || r.trial.Stdin.Size() > largeInput:
		return true
	}
	return r.lease.warm && r.job.Policy.reachesOut(r.prepared.runtime.Backend.Traits())
}

func (r *Run) showPackages() error {
	if installed := r.prepared.packages(); installed != nil {
		return r.lease.venv.Show(r.prepared.runtime.Backend, venv.PackagesOf(installed))
	}
	return nil
}

// runCommand runs a program that has no driver.
func (r *Run) runCommand(ctx context.Context, g *guard) error {
	box, rt := r.lease.box, r.prepared.runtime
	start, program := r.start(), *r.prepared.packages().Link(rt, r.job.Program)
	start.Session, program.Limits = r.session != nil, start.Limits
	command := start.Apply(rt.RunCommand(&program, box.Dirs, r.trial.Args))
	command.Env = slices.Concat(command.Env, r.liveEnv(), r.visit.Exports(), r.job.Policy.Env)
	command = r.lease.venv.Activate(rt.Toolchain, command)
	command.Env = append(command.Env, venv.PackageEnv(command.Env, r.prepared.packages())...)
	command.Stdout, command.Stderr = r.stdout, r.stderr

	// The compiler's warnings come ahead of the program's own stderr.
	if product := r.prepared.product; product != nil && product.Warnings != "" && !r.testing && r.job.Options.Built == nil {
		r.clearProgress()
		r.stderr.writeLines(product.Warnings)
	}
	command.Unlisted, command.Announce = r.testing, r.lease.warm && !r.mustConfirmUpload()
	if command.Announce {
		r.offer(g)
	} else {
		r.ending.start = time.Now()
		r.begin(g)
	}
	process, err := r.startCommand(ctx, g, command)
	if err != nil {
		return err
	}
	if command.Announce && process.Heard() {
		r.begin(g)
	}
	if r.state.hasBegun() {
		r.pipeInput(g, process)
	}
	r.ending.exit, err = process.Wait(context.Background())
	return err
}

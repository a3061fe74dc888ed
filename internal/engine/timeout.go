package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
)

// How long a sandbox may take to begin the program. One from the pool may have
// hung while it waited, and costs little to replace. A new one is given every chance.
const (
	warmStartTimeout = 2 * time.Second
	startTimeout     = time.Minute
)

var (
	errTimeout = errors.New("timed out")
	errStalled = errors.New("the sandbox did not begin the program")
)

// A guard ends an attempt that outlasts its time or its caller. It alone decides that a
// run timed out: the clock is the host's, and runs from begin until the program has ended.
type guard struct {
	*watchdog.Watchdog
	// command is the program's process, where it has no driver.
	command atomic.Pointer[sandbox.Process]
}

// startGuard starts to guard the run's lease.
func (r *Run) startGuard(ctx context.Context) *guard {
	g := &guard{}
	g.Watchdog = watchdog.New(ctx, r.lease.box, r.firstStopSteps(g)...)
	limit := startTimeout
	if r.lease.warm {
		limit = warmStartTimeout
	}
	// The files and the input are sent first, and a driver parses the program before it begins.
	size := int64(r.job.Size) + r.job.streamedSize() + r.trial.Stdin.Size()
	for _, content := range r.trial.Files {
		size += content.Size()
	}
	g.Limit(limit+time.Duration(size>>18)*time.Second, errStalled)
	return g
}

// firstStopSteps say how to stop a sandbox until its program may have begun. A single run's is
// simply closed. A session's is spared if at all possible.
func (r *Run) firstStopSteps(g *guard) []func() {
	driver := r.lease.driver
	switch {
	case r.session == nil:
		return nil
	case driver == nil:
		kill := func() {
			if command := g.command.Load(); command != nil {
				command.Kill()
			}
		}
		return []func(){kill, kill}
	}
	interrupt := func() {
		if r.state.hasBegun() {
			driver.Interrupt()
		}
	}
	return []func(){interrupt, interrupt, driver.Kill}
}

// startCommand starts a program that has no driver. The guard then kills it, and leaves the sandbox
// standing to list its files. That is arranged first, since the program may run before Start returns.
func (r *Run) startCommand(ctx context.Context, g *guard, command sandbox.Command) (*sandbox.Process, error) {
	box := r.lease.box
	start := sync.OnceValues(func() (*sandbox.Process, error) { return box.Start(command) })
	r.stopByKilling(ctx, g, func() {
		if process, err := start(); err == nil {
			process.Kill()
		}
	})
	process, err := start()
	g.command.Store(process)
	return process, err
}

// stopByKilling has the guard call kill, since a program may begin before that is heard.
// A sandbox that has only stalled has no files, and is not waited for.
func (r *Run) stopByKilling(ctx context.Context, g *guard, kill func()) {
	box := r.lease.box
	g.Steps(func() {
		if r.state.hasBegun() || ctx.Err() != nil {
			kill()
		} else {
			box.Close()
		}
	})
}

// offer is called as a sandbox gets all that it needs to begin the program.
func (r *Run) offer(g *guard) {
	// Where a slow sandbox cannot be replaced, or has answered already, it gets every chance.
	// So it does under a CPU limit, whose verdict must be the same on a busy machine.
	if !g.Limited() || r.job.CPULimit > 0 || r.job.Policy.reachesOut(r.prepared.runtime.Backend.Traits()) {
		g.Limit(startTimeout, errStalled)
	}
	r.state.set(offered)
	r.ending.start = time.Now()
}

// withdraw stops the clock while a driver waits for the host.
func (r *Run) withdraw(g *guard) {
	g.Unlimit()
	r.state.set(idle)
}

// begin starts the run's time limit.
func (r *Run) begin(g *guard) {
	r.clearProgress()
	r.prepared.used.Store(true)
	r.anyBegan.Store(true)
	r.began.Store(new(time.Now()))
	r.state.set(begun)
	g.LimitExcusing(r.job.Timeout, r.excusedTime(g), errTimeout)
	if r.job.CPULimit > 0 {
		r.watchCPU(g)
	}
	if r.trial.Begun != nil {
		r.trial.Begun()
	}
}

// excusedTime gives what does not count against the run's time limit, or is nil. A limit that the caller chose is kept.
func (r *Run) excusedTime(g *guard) func() time.Duration {
	var installing func() time.Duration
	if r.visit != nil && r.job.DefaultTimeout {
		installing = r.visit.Waited
	}
	if !r.timedByCPU() {
		return installing
	}
	starved := watchStarvation(g.Context(), r.lease.box, r.job.Policy.MaxTimeout-r.job.Timeout)
	if installing == nil {
		return starved
	}
	return func() time.Duration { return installing() + starved() }
}

// endGuard stops the clock, and says whether the guard fired. A timeout is the program's doing, so it is no error.
func (r *Run) endGuard(g *guard) (fired bool, err error) {
	cause := g.Finish()
	if r.state.get() == begun {
		r.state.set(ended)
		r.ending.duration, r.ending.paused = time.Since(r.ending.start), g.Paused()
		if tidying := r.ending.exit.Tidying; tidying < r.ending.duration {
			r.ending.duration -= tidying
		}
	}
	r.ending.outOfCPU = errors.Is(cause, errCPULimit)
	r.ending.timedOut, r.ending.stopped = errors.Is(cause, errTimeout), errors.Is(cause, ErrStopped) && r.state.hasBegun()
	if r.ending.timedOut || r.ending.stopped {
		return true, nil
	}
	return cause != nil, cause
}

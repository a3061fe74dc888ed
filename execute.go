package sandpit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/hint"
	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/pool"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/tier"
	"github.com/sandpit/sandpit/internal/watchdog"
)

// How long a sandbox may take to begin the program. One from the pool may have
// hung while it waited, and costs little to replace. A new one is given every chance.
const (
	pooledPatience = 2 * time.Second
	freshPatience  = time.Minute
)

var (
	errTimeout = errors.New("timed out")
	errYielded = errors.New("the sandbox was given up while the program's packages were installed")
	errStalled = errors.New("the sandbox did not begin the program")
)

// An execution is one run of a job's program, and what came of it.
type execution struct {
	*job
	stdin string
	args  []string
	turn  *turn
	// undo is run once the result is made and the files are safe.
	undo cleanups

	output         *kept.Run
	stdout, stderr *stream

	// loaded, once set, makes sandboxes whose interpreter already holds the program's packages.
	loaded  *pool.Recipe[*ready]
	sandbox *ready
	pooled  bool
	// command is the program's process, where it has no driver.
	command atomic.Pointer[sandbox.Process]
	// begun says that the program has begun.
	begun atomic.Bool
	// committed says that it may have begun unheard and changed something outside its sandbox, so it must not be tried again.
	committed bool
	// start is when the sandbox had all that it needed. By the time that a busy
	// host hears of the beginning, a short program may be over.
	start    time.Time
	duration time.Duration
	// paused is how much of that the host stood still.
	paused   time.Duration
	timedOut bool
	exit     sandbox.Exit
	report   driver.Report
}

func (r *Runner) newExecution(j *job, stdin string, args []string) *execution {
	x := &execution{job: j, stdin: stdin, args: args, output: kept.NewRun(r.spool, MaxOutputBytes)}
	x.stdout = &stream{kept: x.output.Stdout, live: j.request.Stdout}
	x.stderr = &stream{kept: x.output.Stderr, live: j.request.Stderr}
	return x
}

// execute runs the prepared program. An error is not the program's doing, or is its packages'.
func (r *Runner) execute(ctx context.Context, x *execution) error {
	if x.session != nil {
		return r.executeCell(ctx, x)
	}
	plain := r.recipe(x.runtime)
	err := r.executeBy(ctx, x, plain)
	if !errors.Is(err, errLoadedElsewhere) {
		return err
	}
	if err = r.executeBy(ctx, x, *x.loaded); err != nil && !x.mayHaveBegun() && ctx.Err() == nil {
		return r.executeBy(ctx, x, plain)
	}
	return err
}

// executeBy runs the program in one of a recipe's sandboxes.
func (r *Runner) executeBy(ctx context.Context, x *execution, recipe pool.Recipe[*ready]) error {
	// Deno reads packages in place only from the folder that it was started with.
	tailored := x.runtime.Language.Driver == driver.Deno && x.packages != nil
	for first := true; ; first = false {
		var s *ready
		var err error
		switch x.pooled = false; {
		case tailored:
			s, err = r.makeReady(ctx, x.runtime, x.packages.Env...)
		case x.options.Once || !first:
			s, err = recipe.Make(ctx)
		default:
			s, x.pooled, err = r.pool.Take(ctx, recipe)
			if err == nil && !s.snapshot.Same(r.snapshot()) {
				r.pool.Flush(recipe.Key)
				r.pool.Discard(recipe.Key, s)
				continue
			}
		}
		if err != nil {
			return err
		}
		x.sandbox = s
		x.undo.add(func() { r.pool.Discard(recipe.Key, s) })
		err = r.perform(ctx, x, s.driver)
		if errors.Is(err, errYielded) {
			return r.executeBy(ctx, x, recipe)
		}
		if x.mayHaveBegun() {
			x.ran.Store(true)
			return err
		}
		if err == nil || errors.Is(err, errLoadedElsewhere) || !x.pooled || ctx.Err() != nil || blame(err).status != StatusInternalError {
			return err
		}
		// What befell this sandbox while it waited has probably befallen its neighbours.
		r.pool.Flush(recipe.Key)
	}
}

// mayHaveBegun rules out another try. A program's output can arrive before its driver's word that it has begun.
func (x *execution) mayHaveBegun() bool {
	stdout, _ := x.output.Stdout.Size()
	stderr, _ := x.output.Stderr.Size()
	return x.begun.Load() || x.committed || stdout+stderr > 0
}

// perform runs the program in x.sandbox, through p if that is not nil.
func (r *Runner) perform(ctx context.Context, x *execution, p *driver.Process) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := watchdog.New(ctx, x.sandbox.box, x.firstSteps(p)...)
	w.Limit(x.patience(), errStalled)
	err := x.furnish(ctx, p, r.reachesOut(x))
	if err == nil && p != nil {
		err = r.callDriver(ctx, x, p, w)
	} else if err == nil {
		err = r.startCommand(x, w)
	}
	cause := w.Finish()
	if x.begun.Load() {
		x.duration, x.paused = time.Since(x.start), w.Paused()
	}
	switch {
	case errors.Is(cause, errTimeout):
		x.timedOut = true
		return nil
	case cause != nil:
		return cause
	case err == nil && !x.begun.Load() && x.report.Failure == "" && !x.exit.OutOfMemory:
		return fmt.Errorf("%w: its driver ended with code %d: %s", errStalled, x.exit.Code, hint.Telling(x.output.Stderr.Tail(evidenceSize)))
	}
	return err
}

// firstSteps say how to stop a sandbox before its program begins. A run's is
// simply closed. A session's is spared if at all possible.
func (x *execution) firstSteps(p *driver.Process) []func() {
	switch {
	case x.session == nil:
		return nil
	case p == nil:
		kill := func() {
			if command := x.command.Load(); command != nil {
				command.Kill()
			}
		}
		return []func(){kill, kill}
	}
	interrupt := func() {
		if x.begun.Load() {
			p.Interrupt()
		}
	}
	return []func(){interrupt, interrupt, p.Kill}
}

func (x *execution) patience() time.Duration {
	if x.pooled {
		// A driver parses the program before it begins.
		return pooledPatience + time.Duration(x.request.size()>>18)*time.Second
	}
	return freshPatience
}

// reachesOut says whether a run of x could change anything outside its sandbox.
func (r *Runner) reachesOut(x *execution) bool {
	return r.proxy != nil || r.policy.Network == networkHost || x.runtime.Backend.Name() == tier.None ||
		slices.ContainsFunc(r.policy.Mounts, func(mount Mount) bool { return mount.Writable })
}

// furnish gives the sandbox the program's files and its memory limit.
func (x *execution) furnish(ctx context.Context, p *driver.Process, oneTry bool) error {
	box := x.sandbox.box
	err := box.Put(box.Dirs.Workspace, x.program.Files)
	if x.product != nil {
		err = cmp.Or(err, box.Put(language.OutDir(box.Dirs), x.product.Files))
	}
	if p == nil || !driver.ReportsImports(x.language.Driver) {
		err = cmp.Or(err, x.showPackages())
	}
	// The answer shows that the files fitted, and that a pooled guest still
	// lives. For a lone program that may be tried again, a driver's own answer shows as much.
	if err == nil && x.session == nil && (len(x.program.Files) > 1 || x.pooled && (p == nil || oneTry)) {
		_, err = box.Sync(ctx)
	}
	return cmp.Or(err, box.Begin(x.limits.memory))
}

// begin starts the run's time limit.
func (x *execution) begin(w *watchdog.Watchdog) {
	x.clearProgress()
	x.ran.Store(true)
	x.begun.Store(true)
	w.Limit(x.limits.timeout, errTimeout)
}

// input is the program's standard input, or nil when it has none.
func (x *execution) input() io.Reader {
	if x.request.Input == nil && x.stdin != "" {
		return strings.NewReader(x.stdin)
	}
	return x.request.Input
}

// feed copies input to a process, which need not read all of it.
func feed(stdin io.WriteCloser, input io.Reader) {
	_, _ = io.Copy(stdin, input)
	stdin.Close()
}

// startCommand runs a program that has no driver.
func (r *Runner) startCommand(x *execution, w *watchdog.Watchdog) error {
	box := x.sandbox.box
	command := x.runtime.RunCommand(x.program, box.Dirs, x.args)
	command.Env = slices.Concat(command.Env, r.env)
	command = x.sandbox.venv.Activate(x.runtime.Toolchain, command)
	command.Env = append(command.Env, packageEnv(command.Env, x.packages)...)
	command.Stdout, command.Stderr, command.Linger = x.stdout, x.stderr, x.session != nil
	x.warn()
	x.start = time.Now()
	x.begin(w)
	p, err := box.Start(command)
	if err != nil {
		return err
	}
	x.command.Store(p)
	w.Steps(p.Kill)
	if input := x.input(); input != nil {
		go feed(p.Stdin, input)
	} else {
		p.Stdin.Close()
	}
	x.exit, err = p.Wait(context.Background())
	return err
}

// warn puts the compiler's warnings ahead of the program's own stderr.
func (x *execution) warn() {
	if x.product != nil && x.product.Warnings != "" && !x.testing {
		x.clearProgress()
		x.stderr.writeLines(x.product.Warnings)
	}
}

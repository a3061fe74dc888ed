package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// usualStart is how a driver starts for a request that chooses nothing.
func usualStart(policy *Policy, l *toolchain.Language) lang.Start {
	return lang.Start{Limits: l.Limits(policy.Limits.Memory, 0), InputFile: true}
}

// start is how the run's process must be started.
func (r *Run) start() lang.Start {
	l := r.prepared.runtime.Language
	start := lang.Start{Limits: l.Limits(r.job.Memory, r.job.Stack), Flags: r.job.Program.Flags, InputFile: !r.pipesInput()}
	start.MergeOutput = r.job.Options.MergeOutput
	if r.testing {
		start.Env = l.TestEnv
	}
	return start
}

// liveEnv has the variables that make a program write each line at once, if somebody may read it before the end.
// That costs CPU time, so a limit on that rules it out.
func (r *Run) liveEnv() []string {
	if job := &r.job; r.testing || job.CPULimit > 0 || job.Wait == 0 && !job.Options.Watched {
		return nil
	}
	isSet := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(r.job.Policy.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	}
	return slices.DeleteFunc(slices.Clone(r.prepared.runtime.Language.LiveEnv), isSet)
}

// commandKey is the same for blueprints whose drivers are interchangeable. It is empty where none waits in the sandbox.
func (b blueprint) commandKey() string {
	if !lang.AbilitiesOf(b.driver()).SingleRuns {
		return ""
	}
	command := b.start.Apply(b.driver().Launch(b.runtime.Toolchain, sandbox.Dirs{}, b.start).Command)
	return fmt.Sprintf("%q %q %d %t %t", command.Args, command.Env, command.Stack, command.InputFile, command.MergeOutput)
}

// startsAhead says whether its sandboxes may be made before their requests.
func (b blueprint) startsAhead() bool {
	if !b.policy.startsAhead() || b.hasFlaggedDriver() {
		return false
	}
	usual := b
	usual.start.Limits = usualStart(b.policy, b.runtime.Language).Limits
	if b.start.Limits == usual.start.Limits || b.commandKey() == usual.commandKey() {
		return true
	}
	return b.unusual.admit(b.pooled().key, time.Now(), b.pool.Flush)
}

func (b blueprint) hasFlaggedDriver() bool {
	return len(b.start.Flags) > 0 && lang.AbilitiesOf(b.driver()).SingleRuns
}

const (
	// mostUnusual bounds the buckets of drivers that are sized to a request's own limits, since callers choose those.
	mostUnusual = 8
	// unusualIdle is how long such a bucket keeps its place without a call.
	unusualIdle = 20 * time.Second
)

// unusualBuckets has when each of them was last used.
type unusualBuckets struct {
	mu   sync.Mutex
	used map[string]time.Time
}

// admit says whether the bucket called key has a place. One that loses its place is passed to evict.
func (u *unusualBuckets) admit(key string, now time.Time, evict func(key string)) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.used == nil {
		u.used = map[string]time.Time{}
	}
	_, known := u.used[key]
	for other, used := range u.used {
		if !known && len(u.used) == mostUnusual && now.Sub(used) > unusualIdle {
			delete(u.used, other)
			evict(other)
		}
	}
	if !known && len(u.used) == mostUnusual {
		return false
	}
	u.used[key] = now
	return true
}

// flagged starts a sandbox whose driver has the request's flags.
type flagged struct {
	cold
	run *Run
}

func (f flagged) acquire(ctx context.Context) (_ *lease, err error) {
	l, spec := f.newLease()
	if l.box, err = f.runtime.Start(ctx, spec); err != nil {
		return nil, err
	}
	if err = f.addVenv(ctx, l); err == nil {
		l.driver, err = f.run.startFlaggedDriver(ctx, f.blueprint, l, f.env)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// flaggedStartTimeout is the least time that an interpreter gets to start. A flag can make it run any code first.
const flaggedStartTimeout = 15 * time.Second

// startFlaggedDriver blames the request for a driver that does not start. A flag may name
// one of the program's files, and what it makes the interpreter print is the program's output.
func (r *Run) startFlaggedDriver(ctx context.Context, b blueprint, l *lease, env []string) (*lang.Process, error) {
	if err := l.box.Put(l.box.Dirs.Workspace, r.job.Program.Files); err != nil {
		return nil, err
	}
	l.services.Open(r.job.Policy.services)
	launch, name := b.launch(l, env), b.runtime.Language.Name
	launch.Command.Stdout, launch.Command.Stderr = r.stdout, r.stderr
	limit := min(max(r.job.Timeout, flaggedStartTimeout), startTimeout-time.Second)
	limited, cancel := watchdog.WithTimeout(ctx, limit)
	defer cancel()
	driver, err := lang.Open(limited, l.box, b.runtime.Language.Driver, b.driver(), launch)
	ended, hasEnded := errors.AsType[*lang.EndedError](err)
	switch {
	case err == nil, ctx.Err() != nil:
	case limited.Err() != nil:
		err = Refuse(ErrInvalid, "with these flags %s had not reached the program after %v", name, limit)
	case hasEnded:
		err = Refuse(ErrInvalid, "with these flags %s did not reach the program: %v", name, ended)
	}
	return driver, err
}

// checkRunningDriver refuses a cell that asks for what only a new driver could give it.
func (r *Run) checkRunningDriver(started lang.Start) error {
	flags, name := r.job.Program.Flags, r.prepared.runtime.Language.Name
	const fix = `; pass it in the session's first %[1]s call, or with session "new"`
	switch {
	case len(flags) > 0 && !slices.Equal(flags, started.Flags):
		return Refuse(ErrInvalid, "`flags` cannot change the %[1]s that already runs in this session"+fix, name)
	case r.job.Stack > 0 && r.job.Stack != started.Limits.Stack:
		return Refuse(ErrInvalid, "`stack_mb` cannot change the %[1]s that already runs in this session"+fix, name)
	}
	return nil
}

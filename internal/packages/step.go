package packages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/step"
)

const (
	// MaxSandboxes bounds the steps that run at once.
	MaxSandboxes = 8
	// MaxOutput bounds what a step prints, and a lock file that it writes.
	MaxOutput = 16 << 20
	// maxReported is the end of an installer's output that an Error keeps.
	maxReported = 16 << 10
)

// A StepSpec says what one step of an install may touch.
type StepSpec struct {
	// Target is the one folder of the host that it can write.
	Target string
	// Shown are folders of the cache that it can read.
	Shown []string
	// Files are put in its working folder.
	Files []sandbox.File
	Env   []string
	// Online lets it reach the gateway. Such a step must run no package's code.
	Online bool
}

// A Step is the sandbox of one step of an install.
type Step struct {
	*sandbox.Box
	// Ctx also ends when the step's target outgrows the cache.
	Ctx context.Context

	in  *Install
	env []string
}

// Step runs do with a sandbox that has the toolchain, and ends the sandbox.
func (in *Install) Step(spec StepSpec, do func(*Step) error) error {
	select {
	case in.m.sandboxSlots <- struct{}{}:
		defer func() { <-in.m.sandboxSlots }()
	case <-in.Ctx.Done():
		return in.Ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(in.Ctx)
	defer cancel(nil)
	confined := in.Runtime.Step(step.Spec{
		Limits: sandbox.Limits{Memory: 4 << 30, Disk: 2 << 30, Processes: 1024},
		Hidden: in.m.options.Hidden, Shown: spec.Shown, Target: spec.Target,
	})
	if spec.Online {
		confined.Gateway = in.Gateway
	}
	if spec.Target != "" {
		go watchSize(ctx, cancel, spec.Target, in.m.store.Size())
	}
	started, err := step.Start(ctx, confined)
	if err != nil {
		return fmt.Errorf("starting the installer's sandbox: %w", err)
	}
	defer started.Close()
	if err := started.Put(started.Dirs.Workspace, spec.Files); err != nil {
		return err
	}
	env := slices.Concat(in.Env, []string{"NO_COLOR=1"}, spec.Env, started.ProxyEnv)
	return do(&Step{Box: started.Box, Ctx: ctx, in: in, env: env})
}

// watchSize stands in for the sandbox's disk limit, which does not cover a host's folder.
func watchSize(ctx context.Context, stop context.CancelCauseFunc, dir string, limit int64) {
	// An installer holds a package twice while it unpacks it.
	limit = max(2*limit, 2<<30)
	for tick := time.Tick(3 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if safefs.Measure(dir, limit, fs.FileInfo.Size) > limit {
			stop(HostFailure("the packages are larger than the cache; raise --cache-size"))
		}
	}
}

// Run runs a command in dir, by default the working folder, and gives its standard output.
func (s *Step) Run(dir string, args ...string) (string, error) {
	stdout, stderr := &sandbox.Excerpt{Tail: MaxOutput}, &sandbox.Excerpt{Tail: maxReported}
	exit, err := s.Box.Run(s.Ctx, sandbox.Command{Args: args, Env: s.env, Dir: dir, Stdout: stdout, Stderr: stderr})
	switch {
	case s.Ctx.Err() != nil:
		return "", context.Cause(s.Ctx)
	case errors.As(err, new(*sandbox.StartError)):
		return "", s.in.Failed(err)
	case err != nil:
		return "", err
	case exit.OutOfMemory:
		return "", s.in.Failed(errors.New("the installer ran out of memory"))
	case exit.Signal != 0:
		return "", s.in.Failed(fmt.Errorf("the installer was ended by signal %d", exit.Signal))
	case exit.Code != 0:
		output := strings.ToValidUTF8(strings.TrimSpace(stderr.String()), "")
		return stdout.String(), s.in.InstallerError(output, exit.Code)
	}
	return stdout.String(), nil
}

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/step"
	"github.com/sandpit/sandpit/internal/sandbox/watchdog"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Placeholder is a file that makes its folder, as the guest only takes files.
const Placeholder = ".sandpit"

// The first errors matter most; the last lines hold the linker's and the count.
const (
	keptHead = 192 << 10
	keptTail = 16 << 10
)

// colours matches what some compilers, such as Scala's, print even into a pipe.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// NewOutput returns a writer that keeps as much as is worth keeping of a compiler's output.
func NewOutput() *sandbox.Excerpt { return &sandbox.Excerpt{Head: keptHead, Tail: keptTail} }

// A Step is the sandbox of one build.
type Step struct {
	*step.Step
	// Output is what its commands have printed.
	Output *sandbox.Excerpt

	options Options
	end     context.CancelFunc
}

// StepSpec describes a sandbox with a toolchain and, read-only, some folders of the cache.
func (b *Builder) StepSpec(rt *toolchain.Runtime, shared ...string) step.Spec {
	return rt.Step(step.Spec{Limits: b.options.Limits, Hidden: b.options.Hidden, Shown: shared})
}

// StartStep starts the sandbox of StepSpec.
func (b *Builder) StartStep(ctx context.Context, rt *toolchain.Runtime, shared ...string) (*Step, error) {
	b.mu.Lock()
	if b.ctx.Err() != nil {
		b.mu.Unlock()
		return nil, cache.ErrClosed
	}
	b.open.Add(1)
	b.mu.Unlock()

	started, err := step.Start(ctx, b.StepSpec(rt, shared...))
	if err != nil {
		b.open.Done()
		return nil, fmt.Errorf("starting the build's sandbox: %w", err)
	}
	life, end := context.WithCancel(b.ctx)
	context.AfterFunc(life, func() {
		defer b.open.Done()
		_ = started.Close() // nobody is left to tell
	})
	return &Step{Step: started, Output: NewOutput(), options: b.options, end: end}, nil
}

// Close tears the sandbox down off the request's path.
func (s *Step) Close() { s.end() }

// WithTimeout starts the clock of one build.
func (s *Step) WithTimeout(ctx context.Context, in Input) (context.Context, context.CancelFunc) {
	if in.Timeout > 0 {
		s.options.Timeout = min(s.options.Timeout, in.Timeout)
	}
	return watchdog.WithTimeout(ctx, s.options.Timeout)
}

// PutInput lays a program out in the sandbox.
func (s *Step) PutInput(in Input) error {
	err := errors.Join(
		s.Put(toolchain.OutDir(s.Dirs), []sandbox.File{{Path: Placeholder}}),
		s.Put(s.Dirs.Workspace, in.Program.Files),
	)
	if err == nil && in.Packages != nil {
		err = s.Put(s.Dirs.Workspace, in.Packages.Files)
	}
	return err
}

// Run runs one command. Its failure is an *Error.
func (s *Step) Run(ctx context.Context, command sandbox.Command) error {
	if command.Stdout == nil {
		command.Stdout = s.Output
	}
	if command.Stderr == nil {
		command.Stderr = s.Output
	}
	exit, err := s.Box.Run(ctx, command)
	return s.Failure(ctx, exit, err)
}

// Failure explains how a command that ran under ctx ended. It is nil if that succeeded.
func (s *Step) Failure(ctx context.Context, exit sandbox.Exit, err error) error {
	if err == nil && exit.Code == 0 {
		return nil
	}
	failure := &Error{Output: s.diagnostics(), ExitCode: exit.Code}
	switch {
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		failure.TimedOut = true
		failure.reason = fmt.Sprintf("the build took longer than its limit of %v", s.options.Timeout)
	case ctx.Err() != nil:
		return ctx.Err()
	case exit.OutOfMemory:
		// It comes first, because the compiler's own report of being killed misleads.
		failure.reason = fmt.Sprintf("error: the compiler used more than its %d MiB of memory; a larger --memory raises that",
			s.options.Limits.Memory>>20)
		failure.Output = failure.reason + "\n" + failure.Output
	case err != nil:
		return fmt.Errorf("running the compiler: %w", err)
	default:
		if err := s.HostDiskFull(failure.Output, s.options.Limits.Disk); err != nil {
			return err
		}
		failure.reason = fmt.Sprintf("the compiler failed with exit code %d", exit.Code)
	}
	return failure
}

func (s *Step) diagnostics() string {
	text := s.Output.String()
	if text == "" {
		return ""
	}
	return colours().ReplaceAllString(text, "")
}

// Export copies one file of a shared step to the host, which so never opens a path that a sandbox could write.
func (s *Step) Export(ctx context.Context, dir, path, into string) error {
	if !filepath.IsLocal(path) {
		return fmt.Errorf("%q leaves its folder", path)
	}
	target := filepath.Join(into, path)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	// O_EXCL keeps a write from reaching a file that another entry shares.
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(s.Fetch(ctx, dir, path, s.options.Limits.Disk, file), file.Close())
}

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/watchdog"
)

// placeholder makes the output folder, as the guest only takes files.
const placeholder = ".sandpit"

// A workshop is a sandbox for one build, with what its commands have printed.
type workshop struct {
	*sandbox.Box
	options Options
	output  diagnostics
	// close tears the sandbox down off the request's path.
	close context.CancelFunc
}

// openWorkshop starts a sandbox with a toolchain and, read-only, some folders
// of the cache. It has no network and none of the operator's mounts or variables.
func (b *Builder) openWorkshop(ctx context.Context, rt *language.Runtime, shared ...string) (*workshop, error) {
	b.mu.Lock()
	if b.ctx.Err() != nil {
		b.mu.Unlock()
		return nil, cache.ErrClosed
	}
	b.open.Add(1)
	b.mu.Unlock()

	spec := sandbox.Spec{Limits: b.options.Limits, Hidden: b.options.Hidden}
	for _, dir := range shared {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: dir, Kind: sandbox.Own})
	}
	box, err := rt.Start(ctx, spec)
	if err != nil {
		b.open.Done()
		return nil, fmt.Errorf("starting the build's sandbox: %w", err)
	}
	life, end := context.WithCancel(b.ctx)
	context.AfterFunc(life, func() {
		defer b.open.Done()
		_ = box.Close() // nobody is left to tell
	})
	return &workshop{Box: box, options: b.options, close: end}, nil
}

// put lays a job out in the sandbox.
func (w *workshop) put(job Job) error {
	err := errors.Join(
		w.Put(language.OutDir(w.Dirs), []sandbox.File{{Path: placeholder}}),
		w.Put(w.Dirs.Workspace, job.Program.Files),
	)
	if err == nil && job.Packages != nil {
		err = w.Put(w.Dirs.Workspace, job.Packages.Files)
	}
	return err
}

// run runs one command within budget. Its failure is an *Error.
func (w *workshop) run(budget context.Context, command sandbox.Command) error {
	if command.Stdout == nil {
		command.Stdout = &w.output
	}
	command.Stderr = &w.output
	exit, err := w.Run(budget, command)
	return w.verdict(budget, exit, err)
}

func (w *workshop) verdict(budget context.Context, exit sandbox.Exit, err error) error {
	if err == nil && exit.Code == 0 {
		return nil
	}
	failure := &Error{Output: w.output.String(), ExitCode: exit.Code}
	switch {
	case errors.Is(context.Cause(budget), context.DeadlineExceeded):
		failure.TimedOut = true
		failure.reason = fmt.Sprintf("the build took longer than its limit of %v", w.options.Timeout)
	case budget.Err() != nil:
		return budget.Err()
	case exit.OutOfMemory:
		// It comes first, because the compiler's own report of being killed misleads.
		failure.reason = fmt.Sprintf("error: the compiler used more than its %d MiB of memory; a larger --memory raises that", w.options.Limits.Memory>>20)
		failure.Output = failure.reason + "\n" + failure.Output
	case err != nil:
		return fmt.Errorf("running the compiler: %w", err)
	default:
		if err := w.HostDiskFull(failure.Output, w.options.Limits.Disk); err != nil {
			return err
		}
		failure.reason = fmt.Sprintf("the compiler failed with exit code %d", exit.Code)
	}
	return failure
}

// export copies one file of a shared step to the host, which so never opens a path that a sandbox could write.
func (w *workshop) export(ctx context.Context, dir, path, into string) error {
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
	return errors.Join(w.Fetch(ctx, dir, path, w.options.Limits.Disk, file), file.Close())
}

const (
	// sharedBudget bounds a step that many builds will share, whatever one build's budget is.
	sharedBudget = 10 * time.Minute
	// setback is how long builds do without a shared step that failed.
	setback = time.Minute
)

// share holds an entry that builds have in common. fill must not be given any caller's code.
func (b *Builder) share(ctx context.Context, rt *language.Runtime, key string, fill cache.FillFunc) (*cache.Entry, error) {
	entry, _, err := b.store.Fill(ctx, cache.Tools, rt.Language.ID, key, func(ctx context.Context, dir string) error {
		b.mu.Lock()
		for key, when := range b.setbacks {
			if time.Since(when) > setback {
				delete(b.setbacks, key)
			}
		}
		_, failed := b.setbacks[key]
		b.mu.Unlock()
		if failed {
			return errors.New("it failed less than a minute ago")
		}
		ctx, cancel := watchdog.WithTimeout(ctx, sharedBudget)
		defer cancel()
		generation := b.store.Generation()
		err := fill(ctx, dir)
		if err != nil && b.store.Generation() == generation {
			b.mu.Lock()
			b.setbacks[key] = time.Now()
			b.mu.Unlock()
		}
		return err
	})
	if failure, ok := errors.AsType[*Error](err); ok {
		return nil, fmt.Errorf("preparing the %s compiler: %s\n%s", rt.Language.Name, failure.reason, failure.Output)
	}
	return entry, err
}

package namespaces

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var errStale = errors.New("the host's files have changed since the fork server's root was built")

// A rootStep is a step of a root, with the file that it shows.
type rootStep struct {
	confine.Step
	device, inode uint64
}

// identify notes which file each step would show now. A mount keeps its file
// after that has been replaced, as resolv.conf is when a laptop changes network.
func identify(steps []confine.Step) []rootStep {
	placed := make([]rootStep, len(steps))
	for i, step := range steps {
		var stat unix.Stat_t
		if step.Op == confine.Bind {
			_ = unix.Lstat(step.Arg, &stat) // One that has gone differs from any that was mounted.
		}
		placed[i] = rootStep{step, stat.Dev, stat.Ino}
	}
	return placed
}

// inherit has a sandbox keep the read-only root of the fork server that it starts within.
// It leaves the steps that mount something of the sandbox's own, those that cover a host's
// file, since the kernel drops a cover when the host replaces that file, and all beneath either.
func inherit(root *confine.Root, from []rootStep) error {
	if !slices.Equal(identify(root.Steps), from) {
		return errStale
	}
	var kept []confine.Step
	for _, step := range root.Steps {
		own := slices.Contains([]confine.Op{confine.Devpts, confine.Tmpfs, confine.Rebind, confine.Alias}, step.Op)
		covers := step.Op == confine.Bind && step.Arg != step.Path
		isAbove := func(earlier confine.Step) bool { return sandbox.Within(step.Path, earlier.Path) }
		if own || covers || slices.ContainsFunc(kept, isAbove) {
			kept = append(kept, step)
		}
	}
	root.Steps = append(kept, confine.Step{Op: confine.Bind, Path: forkServerFiles, Arg: forkServerFiles})
	return nil
}

package namespaces

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var errStale = errors.New("the host's files have changed since the fork server's root was built")

// identify notes which file each step would show now. A mount keeps its file
// after that has been replaced, as resolv.conf is when a laptop changes network.
func identify(steps []confine.Step) []sandbox.RootStep {
	placed := make([]sandbox.RootStep, len(steps))
	for i, step := range steps {
		var stat unix.Stat_t
		if step.Op == confine.Bind {
			_ = unix.Lstat(step.Arg, &stat) // One that has gone differs from any that was mounted.
		}
		placed[i] = sandbox.RootStep{Step: step, Device: stat.Dev, Inode: stat.Ino}
	}
	return placed
}

// inherit has a guest keep the read-only root of the fork server that it starts within.
// It leaves the steps that mount something of the sandbox's own, those that cover a host's
// file, since the kernel drops a cover when the host replaces that file, and all beneath either.
func inherit(root *confine.Root, from *sandbox.ForkServerHandle) error {
	if !slices.Equal(identify(root.Steps), from.Root) {
		return errStale
	}
	var kept []confine.Step
	for _, step := range root.Steps {
		own := step.Op == confine.Devpts || step.Op == confine.Tmpfs || step.Op == confine.Rebind
		covers := step.Op == confine.Bind && step.Arg != step.Path
		isAbove := func(earlier confine.Step) bool { return sandbox.Within(step.Path, earlier.Path) }
		if own || covers || slices.ContainsFunc(kept, isAbove) {
			kept = append(kept, step)
		}
	}
	root.Steps, root.Inherited = kept, true
	return nil
}

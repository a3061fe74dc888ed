package guest

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/guest/bare"
)

// stagingDir is where the new root is mounted before it takes the old one's place.
// Any folder that every system has will do, since the sources are open by then.
const stagingDir = "/dev"

const (
	noSuidNoDev = unix.MS_NOSUID | unix.MS_NODEV
	procFlags   = noSuidNoDev | unix.MS_NOEXEC
)

// buildRoot replaces the file system of the guest's mount namespace.
func (sb *sandbox) buildRoot() error {
	root := sb.plan.Root
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// Sources are opened first: root's toolchains may lie where the run's user cannot go.
	defer closeSources(root)
	if err := openSources(root); err != nil {
		return err
	}
	if err := switchUser(sb.plan.User); err != nil {
		return err
	}
	unix.Umask(0)
	if err := pivot(); err != nil {
		return fmt.Errorf("making a new root: %w", err)
	}
	made := madeFolders{}
	for _, step := range root.Steps {
		if err := bare.Run(func(s *bare.Script) { planStep(s, step, made) }); err != nil {
			return err
		}
		if step.Op == confine.Overlay {
			if err := sb.mountOverlay(step); err != nil {
				return fmt.Errorf("setting up %s: %w", step.Path, err)
			}
		}
	}
	return bare.Run(func(s *bare.Script) {
		planSeal(s, "/")
		planFinish(s, root)
		if root.Loopback {
			planLoopback(s)
		}
	})
}

// openSources gives a Tree to each step that shows a file of the guest's present root.
func openSources(root *confine.Root) error {
	for i := range root.Steps {
		if step := &root.Steps[i]; (step.Op == confine.Bind || step.Op == confine.Device) && step.Tree == 0 {
			var err error
			if step.Tree, err = confine.CloneTree(*step, 0); err != nil {
				return fmt.Errorf("opening %s: %w", step.Arg, err)
			}
		}
	}
	return nil
}

func closeSources(root *confine.Root) {
	for _, step := range root.Steps {
		if step.Tree > fdOwnProc {
			unix.Close(step.Tree)
		} else if step.Tree != 0 {
			_ = unix.Dup3(2, step.Tree, unix.O_CLOEXEC) // The number has to stay taken.
		}
	}
}

// pivot moves into an empty root. It mounts /proc on the way, which the kernel allows only while the old one is in view.
func pivot() error {
	for _, step := range []func() error{
		func() error { return unix.Mount("tmpfs", stagingDir, "tmpfs", noSuidNoDev, "mode=755") },
		func() error { return unix.Chdir(stagingDir) },
		func() error { return unix.Mkdir("proc", 0o755) },
		func() error { return mountProc("proc") },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return unix.Chdir("/") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func mountProc(path string) error {
	return unix.Mount("proc", path, "proc", procFlags, "")
}

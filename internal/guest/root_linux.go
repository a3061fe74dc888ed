package guest

import (
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
)

// stagingDir is where the new root is mounted before it takes the old one's place.
// Any folder that every system has will do, since the sources are open by then.
const stagingDir = "/dev"

const noSuidNoDev = unix.MS_NOSUID | unix.MS_NODEV

// buildRoot replaces the file system of the guest's mount namespace.
func (sb *sandbox) buildRoot() error {
	root, user := sb.plan.Root, sb.plan.User
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// Sources are opened first: root's toolchains may lie where the run's user cannot go.
	for i := range root.Steps {
		if step := &root.Steps[i]; (step.Op == confine.Bind || step.Op == confine.Device) && step.Tree == 0 {
			var err error
			if step.Tree, err = confine.CloneTree(*step, 0); err != nil {
				return fmt.Errorf("opening %s: %w", step.Arg, err)
			}
		}
	}
	if err := switchUser(user); err != nil {
		return err
	}
	unix.Umask(0)
	begin := pivot
	if root.Inherited {
		begin = func() error { return mountProc("/proc") }
	}
	if err := begin(); err != nil {
		return fmt.Errorf("making a new root: %w", err)
	}
	sealed := []string{"/"}
	for _, step := range root.Steps {
		err := sb.applyStep(step)
		if errors.Is(err, unix.ENOENT) {
			err = errors.Join(os.MkdirAll(path.Dir(step.Path), 0o755), sb.applyStep(step))
		}
		if err != nil {
			return fmt.Errorf("setting up %s: %w", step.Path, err)
		}
		if step.Op == confine.Tmpfs && !step.Writable {
			sealed = append(sealed, step.Path)
		}
	}
	for _, path := range sealed {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("making %s read-only: %w", path, err)
		}
	}
	if err := unix.Sethostname([]byte(root.Hostname)); err != nil {
		return fmt.Errorf("naming the host: %w", err)
	}
	if root.Loopback {
		return bringUpLoopback()
	}
	return nil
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
	return unix.Mount("proc", path, "proc", noSuidNoDev|unix.MS_NOEXEC, "")
}

func (sb *sandbox) applyStep(step confine.Step) error {
	switch step.Op {
	case confine.Folder:
		return unlessExists(unix.Mkdir(step.Path, 0o755))
	case confine.File:
		return writeNew(step.Path, step.Arg)
	case confine.Symlink:
		return unlessExists(unix.Symlink(step.Arg, step.Path))
	case confine.Whiteout:
		return unix.Mknod(step.Path, unix.S_IFCHR, 0)
	case confine.Overlay:
		return sb.mountOverlay(step)
	case confine.Tmpfs, confine.Devpts:
		if err := unlessExists(unix.Mkdir(step.Path, 0o755)); err != nil {
			return err
		}
		if step.Op == confine.Devpts {
			return unix.Mount("devpts", step.Path, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, step.Arg)
		}
		return unix.Mount("tmpfs", step.Path, "tmpfs", noSuidNoDev, step.Arg)
	case confine.Rebind:
		tree, err := confine.CloneTree(step, 0)
		if err != nil {
			return err
		}
		step.Tree = tree
	}
	return attach(step.Tree, step.Path)
}

// attach mounts a cloned tree at path, on a new folder or file where there is none.
func attach(tree int, path string) error {
	var stat unix.Stat_t
	err := unix.Fstat(tree, &stat)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdir(path, 0o755)
	} else if err == nil {
		err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
	}
	if err := unlessExists(err); err != nil {
		return err
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	if tree <= fdOwnProc {
		return unix.Dup3(2, tree, unix.O_CLOEXEC) // The number has to stay taken.
	}
	return unix.Close(tree)
}

func writeNew(path, text string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(text))
	return err
}

func unlessExists(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

func bringUpLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		request, _ := unix.NewIfreq("lo") // It fails only for a long name.
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("bringing up the loopback: %w", err)
	}
	return nil
}

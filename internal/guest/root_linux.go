package guest

import (
	"fmt"
	"maps"
	"strings"
	"unsafe"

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

// madeFolders are those that earlier steps have made or found, and that no later one covers.
type madeFolders map[string]bool

// planStep lists a step's calls, apart from an overlay's mount.
func planStep(s *bare.Script, step confine.Step, made madeFolders) {
	name := "setting up " + step.Path
	makeFolder := func(path string) {
		if !made[path] {
			s.Add(name, unix.SYS_MKDIRAT, unix.AT_FDCWD, path, 0o755).Tolerate(unix.EEXIST)
			made[path] = true
		}
	}
	beneath := step.Path + "/"
	maps.DeleteFunc(made, func(path string, _ bool) bool { return strings.HasPrefix(path, beneath) })
	for i := 1; i < len(step.Path); i++ {
		if step.Path[i] == '/' {
			makeFolder(step.Path[:i])
		}
	}
	switch step.Op {
	case confine.File:
		file := s.Add(name, unix.SYS_OPENAT, unix.AT_FDCWD, step.Path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		s.Add(name, unix.SYS_WRITE, file, step.Arg, len(step.Arg))
		s.Add(name, unix.SYS_CLOSE, file)
	case confine.Symlink:
		s.Add(name, unix.SYS_SYMLINKAT, step.Arg, unix.AT_FDCWD, step.Path).Tolerate(unix.EEXIST)
	case confine.Whiteout:
		s.Add(name, unix.SYS_MKNODAT, unix.AT_FDCWD, step.Path, unix.S_IFCHR)
	case confine.Bind, confine.Device:
		var source unix.Stat_t
		if unix.Fstat(step.Tree, &source) == nil && source.Mode&unix.S_IFMT == unix.S_IFDIR {
			makeFolder(step.Path)
		} else {
			s.Add(name, unix.SYS_MKNODAT, unix.AT_FDCWD, step.Path, unix.S_IFREG|0o644).Tolerate(unix.EEXIST)
		}
		s.Add(name, unix.SYS_MOVE_MOUNT, step.Tree, "", unix.AT_FDCWD, step.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	default:
		makeFolder(step.Path)
	}
	switch step.Op {
	case confine.Tmpfs:
		s.Add(name, unix.SYS_MOUNT, "tmpfs", step.Path, "tmpfs", noSuidNoDev, step.Arg)
	case confine.Devpts:
		s.Add(name, unix.SYS_MOUNT, "devpts", step.Path, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, step.Arg)
	case confine.Alias:
		s.Add(name, unix.SYS_MOUNT, step.Arg, step.Path, 0, unix.MS_BIND)
	case confine.Rebind:
		planRebind(s, name, step)
	}
}

// planRebind is confine.CloneTree within the new root.
func planRebind(s *bare.Script, name string, step confine.Step) {
	how, attr := confine.SourceOpening, confine.Restrictions(step)
	source := s.Add(name, unix.SYS_OPENAT2, unix.AT_FDCWD, step.Arg, bare.Copy(s, how), unsafe.Sizeof(how))
	tree := s.Add(name, unix.SYS_OPEN_TREE, source, "", confine.WholeTree)
	s.Add(name, unix.SYS_CLOSE, source)
	s.Add(name, unix.SYS_MOUNT_SETATTR, tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, bare.Copy(s, attr), unsafe.Sizeof(attr))
	s.Add(name, unix.SYS_MOVE_MOUNT, tree, "", unix.AT_FDCWD, step.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	s.Add(name, unix.SYS_CLOSE, tree)
}

// planFinish follows the last step.
func planFinish(s *bare.Script, root *confine.Root) {
	for _, step := range root.Steps {
		if step.Op == confine.Tmpfs && !step.Writable {
			planSeal(s, step.Path)
		}
	}
	s.Add("naming the host", unix.SYS_SETHOSTNAME, root.Hostname, len(root.Hostname))
}

func planSeal(s *bare.Script, path string) {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	s.Add("making "+path+" read-only", unix.SYS_MOUNT_SETATTR, unix.AT_FDCWD, path, 0, bare.Copy(s, attr), unsafe.Sizeof(attr))
}

func planLoopback(s *bare.Script) {
	const name = "bringing up the loopback"
	request, _ := unix.NewIfreq("lo") // It fails only for a long name.
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	socket := s.Add(name, unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC)
	s.Add(name, unix.SYS_IOCTL, socket, unix.SIOCSIFFLAGS, bare.Copy(s, *request))
	s.Add(name, unix.SYS_CLOSE, socket)
}

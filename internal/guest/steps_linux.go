package guest

import (
	"maps"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/guest/bare"
)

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
		const create = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL | unix.O_CLOEXEC
		file := s.Add(name, unix.SYS_OPENAT, unix.AT_FDCWD, step.Path, create, 0o644)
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

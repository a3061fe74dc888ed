package guest

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
)

// These are the changes to a file that the supervisor makes on a program's behalf.

func (s supervisor) chmod(asked uint64) func(string, bool) error {
	return func(path string, top bool) error {
		mode := uint32(asked & 0o7777)
		if top {
			mode |= 0o700 // The guest has to be able to measure and list it.
		}
		if mode&confine.SetID != 0 && !isFolder(path) {
			if s.writableMounts {
				return unix.EPERM
			}
			mode &^= confine.SetID
		}
		return unix.Chmod(path, mode)
	}
}

// chown keeps the owner and allows only the user's own groups, whatever rights the guest was started with.
func chown(user, group uint64) func(string, bool) error {
	return func(path string, _ bool) error {
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			return err
		}
		const unchanged = -1
		uid, gid := int(int32(user)), int(int32(group))
		groups, _ := unix.Getgroups()
		groups = append(groups, unchanged, int(stat.Gid), unix.Getegid())
		changesOwner := uid != unchanged && uid != int(stat.Uid)
		if changesOwner || !slices.Contains(groups, gid) {
			return unix.EPERM
		}
		return unix.Chown(path, unchanged, gid)
	}
}

func isFolder(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// change applies a change to the file that pid names by dir and the string at name, if that lies in a writable folder.
// The path that apply gets leads to that one file, whatever is renamed meanwhile.
func (s supervisor) change(pid, dir int, name uint64, noFollow bool, apply func(path string, top bool) error) error {
	start, rest, err := locate(pid, dir, name)
	if err != nil {
		return err
	}
	fd, err := s.open(start, rest, noFollow)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	opened := procFolder + "/self/fd/" + strconv.Itoa(fd)
	if !s.sharesRoot {
		return apply(opened, false)
	}
	real, err := os.Readlink(opened)
	if err != nil || !slices.ContainsFunc(s.writable, func(dir string) bool { return strings.HasPrefix(real+"/", dir+"/") }) {
		return unix.EPERM
	}
	return apply(opened, slices.Contains(s.writable, real))
}

// locate splits a call's file into where its search starts, as the guest names that, and a path from there.
func locate(pid, dir int, name uint64) (start, rest string, err error) {
	start = procPath(pid, "cwd")
	if dir != unix.AT_FDCWD {
		start = procPath(pid, "fd/"+strconv.Itoa(dir))
	}
	if name == 0 {
		return start, "", nil
	}
	buffer := make([]byte, unix.PathMax)
	text, _, ok := bytes.Cut(buffer[:readMemory(pid, name, buffer)], []byte{0})
	switch path := string(text); {
	case !ok:
		return "", "", unix.EFAULT
	case path == "":
		return "", "", unix.ENOENT
	case strings.HasPrefix(path, "/proc/self/fd/"): // This is how the C library changes a mode without following a link.
		fd, rest, _ := strings.Cut(strings.TrimPrefix(path, "/proc/self/fd/"), "/")
		return procPath(pid, "fd/"+fd), strings.TrimLeft(rest, "/"), nil
	case strings.HasPrefix(path, "/proc/self/cwd/"):
		return procPath(pid, "cwd"), "." + strings.TrimPrefix(path, "/proc/self/cwd"), nil
	case path[0] == '/':
		return "/", path, nil
	default:
		return start, path, nil
	}
}

func (s supervisor) open(start, rest string, noFollow bool) (int, error) {
	flags := unix.O_PATH | unix.O_CLOEXEC
	from, err := unix.Open(start, flags, 0)
	if err != nil || rest == "" {
		return from, err
	}
	defer unix.Close(from)
	if noFollow {
		flags |= unix.O_NOFOLLOW
	}
	if s.sharesRoot {
		return unix.Openat(from, rest, flags, 0)
	}
	// The links in /proc would lead to the guest's own descriptors, some of which are outside the sandbox.
	return unix.Openat2(from, rest, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

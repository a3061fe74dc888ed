package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and response are the kernel's struct seccomp_notif and seccomp_notif_resp.
type notification struct {
	id         uint64
	pid, flags uint32
	call       int32
	_          uint32
	_          uint64
	args       [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// supervise has the guest decide the calls of confine.Supervised. The filter is
// put on the one thread that forks, so children inherit it and the guest gets its listener.
func (j *jail) supervise() error {
	if j.plan.Supervised == nil {
		return nil
	}
	forks, done := make(chan func()), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		for fork := range forks {
			fork()
			done <- struct{}{}
		}
	}()
	j.forker = func(fork func()) { forks <- fork; <-done }
	var listener uintptr
	var errno unix.Errno
	j.forker(func() {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // Without it the next call fails.
		listener, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
			uintptr(unsafe.Pointer(filterProgram(j.plan.Supervised))))
	})
	if errno != 0 {
		return fmt.Errorf("making a seccomp listener: %w", errno)
	}
	if err := unix.SetNonblock(int(listener), true); err != nil {
		return err
	}
	var s supervisor
	for _, rule := range j.plan.Landlock.Rules {
		if rule.Access&unix.LANDLOCK_ACCESS_FS_MAKE_REG != 0 {
			s.writable = append(s.writable, rule.Path)
		}
	}
	raw, _ := os.NewFile(listener, "seccomp").SyscallConn() // It fails only for a nil file.
	go func() { _ = raw.Read(s.answerWaiting) }()
	return nil
}

// A supervisor allows a program to change the modes and times of files that it may write, and to signal its own tree.
type supervisor struct{ writable []string }

func (s supervisor) answerWaiting(listener uintptr) (finished bool) {
	for {
		// The listener blocks even when it is told not to.
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, 0); err == nil && waiting[0].Revents&unix.POLLIN == 0 {
			return false
		} else if err != nil {
			continue
		}
		var n notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
			continue // The caller has gone.
		}
		r := response{id: n.id}
		proceed, err := s.decide(&n)
		if errno, _ := errors.AsType[unix.Errno](err); err != nil {
			r.errno = -int32(max(errno, unix.EPERM))
		} else if proceed {
			r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}

// decide lets a call proceed only when its registers alone decide it. One that
// names a file is made here instead, on the file that was checked, since the
// caller could change the name or the descriptor in between.
func (s supervisor) decide(n *notification) (proceed bool, err error) {
	pid, first := int(n.pid), int(int32(n.args[0]))
	switch n.call {
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL:
		return true, maySignal(first)
	case unix.SYS_UTIMENSAT:
		var times *[2]unix.Timespec
		if n.args[2] != 0 {
			times = new([2]unix.Timespec)
			if readMemory(pid, n.args[2], unsafe.Slice((*byte)(unsafe.Pointer(times)), unsafe.Sizeof(*times))) < int(unsafe.Sizeof(*times)) {
				return false, unix.EFAULT
			}
		}
		return false, s.change(pid, first, n.args[1], n.args[3]&unix.AT_SYMLINK_NOFOLLOW != 0, func(path string, _ bool) error {
			if times == nil {
				return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0)
			}
			return unix.UtimesNanoAt(unix.AT_FDCWD, path, times[:], 0)
		})
	case unix.SYS_FCHMOD:
		return false, s.change(pid, first, 0, false, chmod(n.args[1]))
	case unix.SYS_FCHMODAT:
		return false, s.change(pid, first, n.args[1], false, chmod(n.args[2]))
	}
	return false, s.change(pid, unix.AT_FDCWD, n.args[0], false, chmod(n.args[1]))
}

func chmod(mode uint64) func(string, bool) error {
	return func(path string, top bool) error {
		if top {
			mode |= 0o700 // The guest has to be able to measure and list it.
		}
		return unix.Chmod(path, uint32(mode&0o1777))
	}
}

// change applies a change to the file that pid names by dir and the string at name, if that lies in a writable folder.
func (s supervisor) change(pid, dir int, name uint64, noFollow bool, apply func(path string, top bool) error) error {
	path := procPath(pid, "cwd")
	if dir != unix.AT_FDCWD {
		path = procPath(pid, "fd/"+strconv.Itoa(dir))
	}
	flags := unix.O_PATH | unix.O_CLOEXEC
	if name != 0 {
		buffer := make([]byte, unix.PathMax)
		text, _, ok := bytes.Cut(buffer[:readMemory(pid, name, buffer)], []byte{0})
		switch rest, own := strings.CutPrefix(string(text), "/proc/self/"); {
		case !ok:
			return unix.EFAULT
		case len(text) == 0:
			return unix.ENOENT
		case own:
			path = procPath(pid, rest)
		case text[0] == '/':
			path = string(text)
		default:
			path += "/" + string(text)
		}
		if noFollow {
			flags |= unix.O_NOFOLLOW
		}
	}
	fd, err := unix.Open(path, flags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	opened := "/proc/self/fd/" + strconv.Itoa(fd)
	real, err := os.Readlink(opened)
	if err != nil || !slices.ContainsFunc(s.writable, func(dir string) bool { return strings.HasPrefix(real+"/", dir+"/") }) {
		return unix.EPERM
	}
	return apply(opened, slices.Contains(s.writable, real))
}

// readMemory fills as much of into as pid has mapped at address.
func readMemory(pid int, address uint64, into []byte) int {
	fd, err := unix.Open(procPath(pid, "mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	n, _ := unix.Pread(fd, into, int64(address))
	return max(n, 0)
}

// maySignal allows a process, thread or group of the guest's tree.
func maySignal(target int) error {
	switch {
	case target == 0: // The caller's own group, within a session that the guest started.
		return nil
	case target < -1:
		if slices.ContainsFunc(descendants(), func(pid int) bool { group, _ := unix.Getpgid(pid); return group == -target }) {
			return nil
		}
		return unix.ESRCH
	case target > 0 && len(statFields(target)) == 0:
		return unix.ESRCH
	}
	for target > 1 {
		fields := statFields(target)
		if len(fields) <= statParent {
			break
		}
		if target = int(number(fields[statParent])); target == os.Getpid() {
			return nil
		}
	}
	return unix.EPERM
}

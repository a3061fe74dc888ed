package guest

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/guest/bare"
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

// supervise has the guest decide the calls of the plan's Supervised filter.
func (sb *sandbox) supervise() error {
	if sb.plan.Supervised != nil {
		return sb.installListener()
	}
	if sb.hasWritableMounts() {
		sb.plan.Supervised = confine.Watched{SetID: true}.Seccomp()
		// gVisor has no listeners, and under another's the kernel allows no second. The usual filter then refuses those calls.
		if sb.installListener() != nil {
			sb.plan.Supervised = nil
		}
	}
	return nil
}

func (sb *sandbox) hasWritableMounts() bool {
	return sb.plan.Exposure != nil && sb.plan.Exposure.WritableMounts
}

// installListener puts the filter on the one thread that forks, so children inherit it and the guest gets its listener.
func (sb *sandbox) installListener() error {
	forks, done := make(chan func()), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		for fork := range forks {
			fork()
			done <- struct{}{}
		}
	}()
	sb.forker = func(fork func()) { forks <- fork; <-done }
	var listener int
	var err error
	sb.forker(func() { listener, err = makeListener(sb.plan.Supervised) })
	if err == nil {
		sb.serveListener(listener)
	}
	return err
}

// makeListener puts a filter on the calling thread.
func makeListener(filter []byte) (int, error) {
	var listener *bare.Call
	err := bare.Run(func(s *bare.Script) {
		s.Add("forbidding new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
		listener = planFilter(s, "making a seccomp listener", filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	})
	if err != nil {
		return 0, err
	}
	return listener.Result, nil
}

// serveListener decides the calls that come on a listener, until that is closed.
func (sb *sandbox) serveListener(listener int) {
	s := supervisor{writableMounts: sb.hasWritableMounts(), sharesRoot: sb.plan.Scratch != ""}
	if sb.reusable != nil {
		s.madeSocket = &sb.reusable.madeSocket
	}
	if s.sharesRoot {
		for _, rule := range sb.plan.Landlock.Rules {
			if rule.Access&unix.LANDLOCK_ACCESS_FS_MAKE_REG != 0 {
				s.writable = append(s.writable, rule.Path)
			}
		}
	}
	_ = unix.SetNonblock(listener, true) // It cannot fail on an open descriptor.
	file := os.NewFile(uintptr(listener), "seccomp")
	sb.listeners = append(sb.listeners, file)
	raw, _ := file.SyscallConn() // It fails only for a nil file.
	go func() { _ = raw.Read(s.answerWaiting) }()
}

// A supervisor allows a program to change the modes, times and groups of files that it may write, and to signal its own tree.
type supervisor struct {
	writableMounts bool
	// sharesRoot says that the file system is the host's, of which programs may
	// change only what lies in writable. Otherwise the sandbox's mounts see to that.
	sharesRoot bool
	writable   []string
	// madeSocket is set before any socket is made, where the filter hands those calls over.
	madeSocket *atomic.Bool
}

func (s supervisor) answerWaiting(listener uintptr) (finished bool) {
	for {
		// The listener blocks even when it is told not to.
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, 0); err == nil && waiting[0].Revents&unix.POLLIN == 0 {
			return waiting[0].Revents&unix.POLLHUP != 0
		} else if err != nil {
			continue
		}
		var n notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		if errno != 0 {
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
	case unix.SYS_SOCKET, unix.SYS_SOCKETPAIR:
		s.madeSocket.Store(true)
		return true, nil
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL:
		return true, maySignal(first)
	case unix.SYS_UTIMENSAT:
		var times *[2]unix.Timespec
		if n.args[2] != 0 {
			times = new([2]unix.Timespec)
			raw := unsafe.Slice((*byte)(unsafe.Pointer(times)), unsafe.Sizeof(*times))
			if readMemory(pid, n.args[2], raw) < len(raw) {
				return false, unix.EFAULT
			}
		}
		return false, s.change(pid, first, n.args[1], n.args[3]&unix.AT_SYMLINK_NOFOLLOW != 0, func(path string, _ bool) error {
			if times == nil {
				return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0)
			}
			return unix.UtimesNanoAt(unix.AT_FDCWD, path, times[:], 0)
		})
	case unix.SYS_FCHOWN:
		return false, s.change(pid, first, 0, false, chown(n.args[1], n.args[2]))
	case unix.SYS_FCHOWNAT:
		return false, s.change(pid, first, n.args[1], n.args[4]&unix.AT_SYMLINK_NOFOLLOW != 0, chown(n.args[2], n.args[3]))
	case confine.OldChown, confine.OldLchown:
		return false, s.change(pid, unix.AT_FDCWD, n.args[0], n.call == confine.OldLchown, chown(n.args[1], n.args[2]))
	case unix.SYS_FCHMOD:
		return false, s.change(pid, first, 0, false, s.chmod(n.args[1]))
	case unix.SYS_FCHMODAT:
		return false, s.change(pid, first, n.args[1], false, s.chmod(n.args[2]))
	}
	return false, s.change(pid, unix.AT_FDCWD, n.args[0], false, s.chmod(n.args[1]))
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
		inGroup := func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		}
		if slices.ContainsFunc(tree{}.descendants(), inGroup) {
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

package guest

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The fork of package syscall has no step for Landlock or seccomp, so the guest forks
// by hand, with the runtime hooks that Go keeps available for that purpose.

//go:linkname beforeFork syscall.runtime_BeforeFork
func beforeFork()

//go:linkname afterFork syscall.runtime_AfterFork
func afterFork()

//go:linkname afterForkInChild syscall.runtime_AfterForkInChild
func afterForkInChild()

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags      uint64
	_          [3]uint64
	exitSignal uint64
	_          [5]uint64
	cgroup     uint64
}

// forkAndRun forks a child that makes calls in order. If one fails, the child
// writes its index and the errno to report and exits. The child has no runtime:
// it must not allocate, lock or grow its stack.
//
//go:norace
//go:nosplit
//go:nocheckptr
func forkAndRun(calls []preparedCall, report uintptr, cgroup int) (int, syscall.Errno) {
	var (
		pid    uintptr
		errno  syscall.Errno
		failed [2]uint32
		args   = cloneArgs{flags: unix.CLONE_INTO_CGROUP, exitSignal: uint64(syscall.SIGCHLD), cgroup: uint64(cgroup)}
	)
	beforeFork()
	if cgroup != 0 {
		pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE3, uintptr(unsafe.Pointer(&args)), unsafe.Sizeof(args), 0, 0, 0, 0)
	} else {
		pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	}
	if pid != 0 || errno != 0 {
		afterFork()
		return int(pid), errno
	}
	afterForkInChild()
	for i := range calls {
		c := &calls[i]
		if _, _, errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], 0); errno != 0 {
			failed[0], failed[1] = uint32(i), uint32(errno)
			break
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, report, uintptr(unsafe.Pointer(&failed)), unsafe.Sizeof(failed), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 127, 0, 0, 0, 0, 0)
	}
}

// A syscallList is system calls with all their arguments ready, since a forked Go process can do nothing else.
type syscallList struct {
	calls  []preparedCall
	pinner runtime.Pinner
}

type preparedCall struct {
	name string
	trap uintptr
	args [5]uintptr
}

func (s *syscallList) add(name string, trap uintptr, args ...uintptr) {
	c := preparedCall{name: name, trap: trap}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
}

// pin keeps value, and so all that it points to, alive until the script has run.
func pin[T any](s *syscallList, value *T) uintptr {
	s.pinner.Pin(value)
	return uintptr(unsafe.Pointer(value))
}

func (s *syscallList) text(value string) uintptr { return pin(s, &append([]byte(value), 0)[0]) }

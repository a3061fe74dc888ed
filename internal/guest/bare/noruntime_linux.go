package bare

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The functions of this file run without Go's runtime, and with every signal blocked.
// They must not allocate, lock, store a pointer or grow their stacks.

// A role is a kind of process. At most one of each uses the shared memory at a time.
type role int32

const (
	launcherRole role = iota
	initRole
	childRole
	roles
)

// shared is mapped before the first fork, so it has one address in every process.
var shared *memory

type memory struct {
	// first is the script's first call.
	first *call
	// A script that starts a process does so in its first call, and that process makes the rest. started is its role.
	starts  bool
	started role
	// failed is the call that failed, counted from 1, and errno why.
	failed int
	errno  syscall.Errno

	// events is the pipe to the guest, and childSignals a signalfd for SIGCHLD.
	events, childSignals uintptr
	processes            [roles]process
	// arena holds the calls and what their arguments point to. Linux takes at most 6 MiB of arguments and variables.
	arena [8 << 20]byte
}

type call struct {
	number, trap int
	args         [6]uintptr
	// from has, for an argument that is an earlier call's result, that call.
	from      [6]*call
	tolerated syscall.Errno
	result    int32
	next      *call
}

// A process is the working space of one.
type process struct {
	// awaited are its pipe of requests, on which a byte asks for the script, and childSignals.
	awaited [2]unix.PollFd
	event   event
	discard [128]byte
	_       [0]uint64
	stack   [4096]byte
}

// An event is a child's end, or with no pid the end of a script.
type event struct {
	from        role
	pid, status int32
	// last says that no other child is left.
	last   bool
	reaped syscall.Rusage
}

// clone makes one of the two calls of that name, which must give the child a stack. The child calls childMain.
func clone(trap, a0, a1, a2 uintptr) int

var _ = childMain // Only assembly calls it.

// rawCall gives the result as the kernel does: an error is its number, negated.
//
//go:nosplit
//go:norace
func rawCall(trap, a0, a1, a2, a3 uintptr) int {
	result, _, errno := syscall.RawSyscall6(trap, a0, a1, a2, a3, 0, 0)
	if errno != 0 {
		return -int(errno)
	}
	return int(result)
}

// runScript says whether the script has ended. Otherwise a process that it started is still making its calls.
//
//go:nosplit
//go:norace
func runScript() (ended bool) {
	c := shared.first
	if !shared.starts {
		runCalls(c)
		return true
	}
	// Once the new process has ended the script, the guest may write the next.
	waits := shared.started == childRole
	if result := clone(uintptr(c.trap), c.args[0], c.args[1], c.args[2]); result < 0 {
		shared.failed, shared.errno = c.number, syscall.Errno(-result)
		return true
	}
	return waits
}

//go:nosplit
//go:norace
func runCalls(c *call) {
	for ; c != nil; c = c.next {
		for i := range len(c.from) {
			if c.from[i] != nil {
				c.args[i] = uintptr(c.from[i].result)
			}
		}
		result, _, errno := syscall.RawSyscall6(uintptr(c.trap), c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if c.result = int32(result); errno != 0 && errno != c.tolerated {
			shared.failed, shared.errno = c.number, errno
			return
		}
	}
}

//go:nosplit
//go:norace
func childMain() {
	own := shared.started
	runCalls(shared.first.next)
	if own != childRole {
		serve(own, &shared.processes[own])
	}
	for {
		rawCall(unix.SYS_EXIT_GROUP, 127, 0, 0, 0)
	}
}

// serve is the whole life of the launcher or an init, once it has made its first script.
//
//go:nosplit
//go:norace
//go:nocheckptr
func serve(own role, p *process) {
	p.event.from = own
	discard := uintptr(unsafe.Pointer(&p.discard))
	for ended := true; ; {
		reap(p)
		if ended {
			report(p, 0)
		}
		p.awaited[0].Revents, p.awaited[1].Revents = 0, 0
		rawCall(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&p.awaited)), uintptr(len(p.awaited)), 0, 0)
		if p.awaited[1].Revents != 0 {
			rawCall(unix.SYS_READ, shared.childSignals, discard, uintptr(len(p.discard)), 0)
		}
		if ended = p.awaited[0].Revents != 0; ended {
			rawCall(unix.SYS_READ, uintptr(p.awaited[0].Fd), discard, 1, 0)
			ended = runScript()
		}
	}
}

// reap reports every child that has ended, orphans too.
//
//go:nosplit
//go:norace
//go:nocheckptr
func reap(p *process) {
	const anyChild, options = ^uintptr(0), unix.WNOHANG | unix.WALL
	for {
		pid := rawCall(unix.SYS_WAIT4, anyChild, uintptr(unsafe.Pointer(&p.event.status)), options, 0)
		if pid <= 0 {
			return
		}
		peek := rawCall(unix.SYS_WAITID, unix.P_ALL, 0, uintptr(unsafe.Pointer(&p.discard)), options|unix.WEXITED|unix.WNOWAIT)
		p.event.last = peek == -int(unix.ECHILD)
		rawCall(unix.SYS_GETRUSAGE, ^uintptr(^unix.RUSAGE_CHILDREN), uintptr(unsafe.Pointer(&p.event.reaped)), 0, 0)
		report(p, int32(pid))
	}
}

//go:nosplit
//go:norace
//go:nocheckptr
func report(p *process, pid int32) {
	p.event.pid = pid
	rawCall(unix.SYS_WRITE, shared.events, uintptr(unsafe.Pointer(&p.event)), unsafe.Sizeof(p.event), 0)
}

package guest

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// fdOwnProc is where a child opens its own folder in /proc.
const fdOwnProc = fdCount

// spawn starts a confined process with files as its descriptors, and calls ended once it has been reaped.
func (sb *sandbox) spawn(program string, cmd wire.Command, files []*os.File, ended exitFunc) (pid int, err error) {
	if cmd.Fork {
		return sb.spawnFork(cmd, files, ended)
	}
	if sb.forkServerEnd != nil {
		files = append(files, sb.forkServerEnd)
		defer sb.forkServerEnd.Close()
	}
	var s syscallList
	defer s.pinner.Unpin()
	if err := sb.planChild(&s, program, cmd, files); err != nil {
		return 0, err
	}
	failure, report, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer failure.Close()
	var errno syscall.Errno
	sb.killing.Lock()
	defer sb.killing.Unlock()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.forker(func() { pid, errno = forkAndRun(s.calls, report.Fd(), sb.plan.CgroupFolder) })
	report.Close()
	if errno != 0 {
		return 0, fmt.Errorf("fork: %w", errno)
	}
	// The pipe closes unwritten when the last call, exec, succeeds.
	var failed [8]byte
	defer killIfStopped(pid)()
	if _, err := io.ReadFull(failure, failed[:]); err == nil {
		index, cause := binary.NativeEndian.Uint32(failed[:]), binary.NativeEndian.Uint32(failed[4:])
		return 0, fmt.Errorf("%s: %w", s.calls[index].name, syscall.Errno(cause))
	}
	sb.started[pid] = ended
	if sb.watchdog != nil {
		// Where guest and program share a limit, the kernel should pick the program.
		_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
	}
	return pid, nil
}

// killIfStopped watches a child that has yet to exec, until the returned function is called.
// A program could stop it, and the guest would wait for ever with its locks held.
func killIfStopped(pid int) (done func()) {
	ended := make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		for {
			if stat := statFields(pid); len(stat) > 0 && string(stat[0]) == "T" {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
			select {
			case <-ended:
				return
			case <-time.After(idlePoll):
			}
		}
	})
	return func() { timer.Stop(); close(ended) }
}

// planChild lists what a child does between fork and exec. Only the child takes on
// the limits and filters, so the guest stays outside them.
func (sb *sandbox) planChild(s *syscallList, program string, cmd wire.Command, files []*os.File) error {
	args, err := syscall.SlicePtrFromStrings(cmd.Args)
	if err != nil {
		return fmt.Errorf("an argument holds a NUL: %w", err)
	}
	env, err := syscall.SlicePtrFromStrings(cmd.Env)
	if err != nil {
		return fmt.Errorf("a variable holds a NUL: %w", err)
	}
	if sb.plan.CgroupFolder == 0 {
		for _, fd := range sb.plan.Cgroups {
			s.add("joining the cgroup", unix.SYS_WRITE, uintptr(fd), s.text("0"), 1)
		}
	}
	s.add("starting a session", unix.SYS_SETSID)
	if slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); slack > 0 {
		s.add("resetting the timer slack", unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, confine.DefaultTimerSlack)
	}
	for fd, file := range files {
		s.add("passing a descriptor", unix.SYS_DUP3, file.Fd(), uintptr(fd))
	}
	// Go passes these on as ignored when it was started so, as under nohup.
	for _, number := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT} {
		s.add("resetting a signal", unix.SYS_RT_SIGACTION, uintptr(number), pin(s, &defaultAction), 0, 8)
	}
	s.add("entering "+cmd.Dir, unix.SYS_CHDIR, s.text(cmd.Dir))
	if cmd.Stack > 0 {
		// The hard limit stays, for the many programs that raise their own.
		most := stackLimit().Max
		s.add("sizing the stack", unix.SYS_PRLIMIT64, 0, unix.RLIMIT_STACK,
			pin(s, &unix.Rlimit{Cur: min(uint64(cmd.Stack), most), Max: most}))
	}
	sb.planConfinement(s)
	s.add("exec", unix.SYS_EXECVE, s.text(program), pin(s, &args[0]), pin(s, &env[0]))
	return nil
}

func (sb *sandbox) planConfinement(s *syscallList) {
	for _, limit := range sb.plan.Rlimits {
		value := cappedLimit(limit)
		s.add("setting a limit", unix.SYS_PRLIMIT64, 0, uintptr(limit.Resource), pin(s, &unix.Rlimit{Cur: value, Max: value}))
	}
	if sb.plan.Seccomp == nil {
		return
	}
	if sb.plan.Root != nil {
		// The kernel answers EINVAL past the last capability that it knows.
		for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_READ, capability, 0, 0, 0) == nil; capability++ {
			s.add("dropping a capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
		}
	}
	var kept [2]unix.CapUserData
	if sb.plan.GuestRequestSocket != 0 {
		// A fork server needs this one to enter a PID namespace. Its filter leaves it little other use.
		const sysAdmin = 1 << unix.CAP_SYS_ADMIN
		kept[0] = unix.CapUserData{Effective: sysAdmin, Permitted: sysAdmin, Inheritable: sysAdmin}
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	s.add("dropping capabilities", unix.SYS_CAPSET, pin(s, header), pin(s, &kept))
	s.add("forbidding new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if landlock := sb.plan.Landlock; landlock != nil {
		if landlock.OwnProc {
			const read = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
			rule := &unix.LandlockPathBeneathAttr{Allowed_access: read, Parent_fd: fdOwnProc}
			s.add("freeing a descriptor", unix.SYS_CLOSE, fdOwnProc)
			s.add("opening /proc/self", unix.SYS_OPENAT, 0, s.text("/proc/self"), unix.O_PATH|unix.O_CLOEXEC)
			s.add("allowing /proc/self", unix.SYS_LANDLOCK_ADD_RULE,
				uintptr(sb.ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, pin(s, rule))
		}
		s.add("applying Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(sb.ruleset))
	}
	s.add("applying seccomp", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, pin(s, filterProgram(sb.plan.Seccomp)))
}

// cappedLimit is a limit's value, or the guest's own hard limit where that is lower.
func cappedLimit(limit confine.Rlimit) uint64 {
	var now unix.Rlimit
	_ = unix.Getrlimit(limit.Resource, &now) // It fails only for an unknown resource, which then cannot be set.
	return min(limit.Value, now.Max)
}

func stackLimit() (limit unix.Rlimit) {
	_ = unix.Getrlimit(unix.RLIMIT_STACK, &limit) // It fails only for an unknown resource.
	return limit
}

func maxStack() int64 { return int64(min(stackLimit().Max, math.MaxInt64)) }

func filterProgram(filter []byte) *unix.SockFprog {
	return &unix.SockFprog{
		Len:    uint16(len(filter) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0])),
	}
}

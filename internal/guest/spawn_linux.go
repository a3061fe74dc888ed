package guest

import (
	"errors"
	"math"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/guest/bare"
	"github.com/sandpit/sandpit/internal/wire"
)

// fdOwnProc is where a child opens its own folder in /proc.
const fdOwnProc = fdCount

// spawn starts a confined process with files as its descriptors, and calls ended once it has been reaped.
func (sb *sandbox) spawn(program string, cmd wire.Command, files []*os.File, ended exitFunc) (pid int, err error) {
	if sb.forkServerEnd != nil {
		files = append(files, sb.forkServerEnd)
		defer sb.forkServerEnd.Close()
	}
	var listener *bare.Call
	plan := func(s *bare.Script) { listener = sb.planChild(s, program, cmd, files) }
	sb.killing.Lock()
	defer sb.killing.Unlock()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.empty.Store(false)
	switch {
	case cmd.Fork:
		pid, err = sb.askForkServer(cmd, files)
	case sb.init != nil:
		pid, err = sb.init.Spawn(sb.plan.CgroupFolder, plan)
	default:
		pid, err = bare.Fork(sb.plan.CgroupFolder, sb.forker, plan)
	}
	if listener != nil && listener.Result > 0 {
		sb.serveListener(listener.Result)
	}
	if err != nil {
		return 0, err
	}
	sb.started[pid] = ended
	if sb.watchdog != nil {
		offerToOOMKiller(pid)
	}
	return pid, nil
}

// offerToOOMKiller has the kernel pick the program, where that shares a limit with the guest.
func offerToOOMKiller(pid int) {
	// An init hears of an exec a moment before the process's files in /proc are its own.
	for range 50 {
		if err := os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0); !errors.Is(err, unix.EACCES) {
			return
		}
		awaitChild(100 * time.Microsecond)
	}
}

// planChild lists what a child does between fork and exec. Only the child takes on
// the limits and filters, so the guest stays outside them. It returns the call that makes a listener, if any does.
func (sb *sandbox) planChild(s *bare.Script, program string, cmd wire.Command, files []*os.File) (listener *bare.Call) {
	if sb.plan.CgroupFolder == 0 {
		for _, fd := range sb.plan.Cgroups {
			s.Add("joining the cgroup", unix.SYS_WRITE, fd, "0", 1)
		}
	}
	s.Add("starting a session", unix.SYS_SETSID)
	if hasTimerSlack() {
		s.Add("resetting the timer slack", unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, confine.DefaultTimerSlack)
	}
	s.Add("entering "+cmd.Dir, unix.SYS_CHDIR, cmd.Dir)
	if cmd.Stack > 0 {
		// The hard limit stays, for the many programs that raise their own.
		most := stackLimit().Max
		s.Add("sizing the stack", unix.SYS_PRLIMIT64, 0, unix.RLIMIT_STACK,
			bare.Copy(s, unix.Rlimit{Cur: min(uint64(cmd.Stack), most), Max: most}))
	}
	sb.planConfinement(s)
	switch {
	case sb.watched != confine.Watched{}:
		listener = planFilter(s, "applying seccomp", sb.plan.Seccomp, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	case sb.plan.Seccomp != nil:
		planFilter(s, "applying seccomp", sb.plan.Seccomp, 0)
	}
	if sb.init != nil {
		s.Add("leaving the guest's descriptors", unix.SYS_UNSHARE, unix.CLONE_FILES)
	}
	for fd, file := range files {
		s.Add("passing a descriptor", unix.SYS_DUP3, file.Fd(), fd)
	}
	s.Exec(program, cmd.Args, cmd.Env)
	return listener
}

var hasTimerSlack = sync.OnceValue(func() bool {
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	return slack > 0
})

func (sb *sandbox) planConfinement(s *bare.Script) {
	for _, limit := range sb.plan.Rlimits {
		value := cappedLimit(limit)
		s.Add("setting a limit", unix.SYS_PRLIMIT64, 0, limit.Resource, bare.Copy(s, unix.Rlimit{Cur: value, Max: value}))
	}
	if sb.plan.Seccomp == nil {
		return
	}
	if sb.plan.Root != nil && sb.init == nil {
		planEmptyBoundingSet(s) // An init has its launcher's.
	}
	var kept [2]unix.CapUserData
	if sb.plan.GuestRequestSocket != 0 {
		// A fork server needs this one to enter a PID namespace. Its filter leaves it little other use.
		const sysAdmin = 1 << unix.CAP_SYS_ADMIN
		kept[0] = unix.CapUserData{Effective: sysAdmin, Permitted: sysAdmin, Inheritable: sysAdmin}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	s.Add("dropping capabilities", unix.SYS_CAPSET, bare.Copy(s, header), bare.Copy(s, kept))
	s.Add("forbidding new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if landlock := sb.plan.Landlock; landlock != nil {
		if landlock.OwnProc {
			const read = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
			rule := unix.LandlockPathBeneathAttr{Allowed_access: read, Parent_fd: fdOwnProc}
			s.Add("freeing a descriptor", unix.SYS_CLOSE, fdOwnProc)
			s.Add("opening /proc/self", unix.SYS_OPENAT, 0, "/proc/self", unix.O_PATH|unix.O_CLOEXEC)
			s.Add("allowing /proc/self", unix.SYS_LANDLOCK_ADD_RULE,
				sb.ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, bare.Copy(s, rule))
		}
		s.Add("applying Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, sb.ruleset)
	}
}

// planEmptyBoundingSet keeps any later exec from giving a capability.
func planEmptyBoundingSet(s *bare.Script) {
	// The kernel answers EINVAL past the last capability that it knows.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_READ, capability, 0, 0, 0) == nil; capability++ {
		s.Add("dropping a capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
	}
}

func planFilter(s *bare.Script, name string, filter []byte, flags int) *bare.Call {
	// This is the kernel's struct sock_fprog, on a little-endian machine.
	program := [2]bare.Pointer{bare.Pointer(len(filter) / unix.SizeofSockFilter), s.Bytes(filter)}
	return s.Add(name, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, bare.Copy(s, program))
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

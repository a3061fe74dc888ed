package guest

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// jail starts confined processes and answers for their whole tree.
type jail struct {
	plan    *confine.Plan
	ruleset int
	// forker runs a fork on the thread that must make it.
	forker   func(fork func())
	watchdog *watchdog
	memory   *memoryGuard
	// templateEnd is what a template hears guests on.
	templateEnd *os.File

	killing sync.Mutex // held by killAll and by spawn, so that the rounds of one do not reach the other's child
	mu      sync.Mutex // held around each fork and each wait, so that no end goes unclaimed
	started map[int]func(code, signal int)
}

// enter applies a plan. After an error the guest is half confined and must start nothing.
func enter(plan *confine.Plan) (*jail, error) {
	j := &jail{plan: plan, forker: func(fork func()) { fork() }, started: map[int]func(int, int){}}
	if plan.Watch != nil && plan.Watch.Container {
		reserveThreads()
	}
	if plan.Watch != nil {
		j.watchdog = &watchdog{limits: *plan.Watch, folders: plan.Folders, kill: j.killAll}
	}
	var peaks peakEvidence
	if plan.Memory != nil {
		peaks = openPeakEvidence()
	}
	for _, step := range []func() error{j.guardDescriptors, j.enterRoot, j.prepareFolders, j.guardSelf, j.makeRuleset, j.supervise, j.nest} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if plan.Exposure != nil {
		plan.Exposure.Supervised = plan.Supervised != nil
		plan.Seccomp = confine.Seccomp(*plan.Exposure)
	}
	if plan.Memory != nil {
		j.memory = newMemoryGuard(*plan.Memory, plan.Folders, peaks)
	}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			j.reap()
		}
	}()
	return j, nil
}

// guardDescriptors keeps whatever the host's own parent left open from reaching
// programs, and fills the numbers that a child's descriptors are moved to.
func (j *jail) guardDescriptors() error {
	err := unix.CloseRange(3, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC)
	if err != nil && (j.plan.Seccomp != nil || j.plan.Exposure != nil) {
		return fmt.Errorf("guarding inherited descriptors: %w", err)
	}
	for {
		fd, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 0)
		if err != nil || fd > fdOwnProc {
			return err
		}
	}
}

func (j *jail) enterRoot() error {
	if j.plan.Root == nil {
		return become(j.plan.User)
	}
	return buildRoot(j.plan.Root, j.plan.User)
}

func become(user *confine.User) error {
	if user == nil {
		return nil
	}
	err := errors.Join(
		syscall.Setgroups(nil),
		syscall.Setresgid(user.GID, user.GID, user.GID),
		syscall.Setresuid(user.UID, user.UID, user.UID),
	)
	if err != nil {
		return fmt.Errorf("giving up root: %w", err)
	}
	return nil
}

func (j *jail) prepareFolders() error {
	syscall.Umask(0o022)
	for _, folder := range j.plan.Folders {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	for _, link := range j.plan.Links {
		if err := makeLink(link); err != nil {
			return err
		}
	}
	for _, need := range j.plan.Needs {
		mode := uint32(unix.R_OK)
		if need.Writable {
			mode |= unix.W_OK
		}
		if unix.Access(need.Path, mode) != nil {
			return &unmetNeed{need.Otherwise}
		}
	}
	return nil
}

// guardSelf puts the guest beyond its programs' reach.
func (j *jail) guardSelf() error {
	// A template's guest has no program to fear, and only a dumpable process can give its children user namespaces.
	dumpable := uintptr(min(j.plan.Nursery, 1))
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, dumpable, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming non-dumpable: %w", err)
	}
	if os.Getpid() != 1 {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		go func() {
			<-stop
			j.leave()
			exit(1)
		}()
		return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
	// The kernel drops a signal to a namespace's first process from within, unless
	// it has a handler, and most of Go's handlers end the process.
	for number := syscall.Signal(1); number <= 64; number++ {
		if number == syscall.SIGKILL || number == syscall.SIGSTOP || number == syscall.SIGURG || number == syscall.SIGCHLD {
			continue
		}
		_, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		if errno != 0 {
			return fmt.Errorf("resetting signal %d: %w", number, errno)
		}
	}
	return nil
}

// defaultAction is a kernel sigaction for SIG_DFL.
var defaultAction [4]uint64

// reap collects every child that has ended, orphans too.
func (j *jail) reap() {
	for {
		var status syscall.WaitStatus
		j.mu.Lock()
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		ended := j.started[pid]
		if pid > 0 && !status.Stopped() {
			delete(j.started, pid)
		}
		j.mu.Unlock()
		if pid <= 0 {
			return
		}
		// A child that asks to be traced reports its stops even so.
		if ended != nil && !status.Stopped() {
			go ended(statusOf(status))
		}
	}
}

// leave ends the sandbox.
func (j *jail) leave() {
	j.killAll()
	if j.plan.Scratch != "" {
		_ = safefs.RemoveAll(j.plan.Scratch) // The host tries too, and reports.
	}
}

func (j *jail) watch() {
	if j.watchdog != nil {
		j.watchdog.wake()
	}
	if j.memory != nil {
		j.memory.wake()
	}
}

func (j *jail) begin(memory int64) {
	if j.watchdog != nil {
		j.watchdog.begin(memory)
	}
	if j.memory != nil {
		j.memory.begin(memory)
	}
}

func (j *jail) usage() (answer wire.Answer) {
	if j.watchdog != nil {
		answer = j.watchdog.usage()
	}
	if j.memory != nil {
		j.memory.report(&answer)
	}
	return answer
}

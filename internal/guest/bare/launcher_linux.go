package bare

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrEnded is a script for an init that has been ended.
var ErrEnded = errors.New("the sandbox has ended")

// A Launcher starts one Init after another. They inherit whatever its own scripts have done to it.
// A process has at most one, which only the end of its PID namespace ends.
type Launcher struct {
	PID int
	// requests are the pipes to the launcher and to its init.
	requests [childRole]int
	replies  chan struct{}
	lost     func()

	mu   sync.Mutex
	init *Init
}

// An Init is the first process of a PID namespace.
type Init struct {
	PID      int
	Launcher *Launcher
	onExit   func(Exit)
	gone     chan struct{}

	// The launcher's lock guards these.
	ending bool
	reaped syscall.Rusage
}

// An Exit is the end of an init's child.
type Exit struct {
	// PID is the one that it had in the namespace.
	PID    int
	Status syscall.WaitStatus
	// Last says that the init had no other child left.
	Last bool
}

// StartLauncher forks one. lost is called, and must not return, if it or an init is ever killed.
func StartLauncher(lost func()) (*Launcher, error) {
	l := &Launcher{replies: make(chan struct{}, 1), lost: lost}
	if err := mapShared(); err != nil {
		return nil, err
	}
	if err := l.connect(); err != nil {
		return nil, err
	}
	var started *Call
	err := withScript(func(s *Script) {
		started = s.start(launcherRole, unix.CLONE_FILES, 0)
		s.setSignals(defaultAction)
		s.dropHeap()
	}, func() error {
		err := runHere()
		if err == nil && started.call.result != 0 {
			err = l.watch(int(started.call.result))
			<-l.replies
		}
		return err
	})
	l.PID = started.Result
	return l, err
}

// dropHeap frees a fork's copy of Go's heap, which would be most of its memory.
func (s *Script) dropHeap() {
	maps, _ := os.ReadFile("/proc/self/maps")
	inHeap := uintptr(unsafe.Pointer(unsafe.SliceData(maps)))
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil && start <= inHeap && inHeap < end {
			s.Add("dropping the heap", unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}

func (l *Launcher) connect() error {
	var pipe [2]int
	childSignal := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGCHLD - 1)}}
	// A signalfd gives each process that reads it that one's own signals.
	signals, err := unix.Signalfd(-1, &childSignal, unix.SFD_CLOEXEC|unix.SFD_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("signalfd", err)
	}
	for own := range l.requests {
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			return os.NewSyscallError("pipe", err)
		}
		l.requests[own] = pipe[1]
		shared.processes[own].awaited = [2]unix.PollFd{
			{Fd: int32(pipe[0]), Events: unix.POLLIN}, {Fd: int32(signals), Events: unix.POLLIN},
		}
	}
	if err := errors.Join(unix.Pipe2(pipe[:], unix.O_CLOEXEC), unix.SetNonblock(pipe[0], true)); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	shared.events, shared.childSignals = uintptr(pipe[1]), uintptr(signals)
	go l.listen(os.NewFile(uintptr(pipe[0]), "events"))
	return nil
}

// watch waits for the launcher's end. No pipe could show that, since the descriptors are shared.
func (l *Launcher) watch(pid int) error {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	raw, _ := os.NewFile(uintptr(fd), "launcher").SyscallConn() // It fails only for a nil file.
	go func() {
		_ = raw.Read(func(uintptr) (ended bool) {
			reaped, _ := unix.Wait4(pid, nil, unix.WNOHANG, nil)
			return reaped == pid
		})
		l.lost()
	}()
	return nil
}

func (l *Launcher) listen(events *os.File) {
	var e event
	for {
		if _, err := io.ReadFull(events, unsafe.Slice((*byte)(unsafe.Pointer(&e)), unsafe.Sizeof(e))); err != nil {
			l.lost()
		}
		l.mu.Lock()
		switch init := l.init; {
		case e.pid == 0:
			l.replies <- struct{}{}
		case e.from == initRole:
			init.reaped = e.reaped
			go init.onExit(Exit{int(e.pid), syscall.WaitStatus(e.status), e.last})
		case init.ending:
			close(init.gone)
		default:
			l.lost()
		}
		l.mu.Unlock()
	}
}

// request has a process make the script, without waiting to hear of it.
func (l *Launcher) request(from role) error {
	_, err := unix.Write(l.requests[from], []byte{0})
	return os.NewSyscallError("write", err)
}

func (l *Launcher) ask(from role) error {
	err := l.request(from)
	if err == nil {
		<-l.replies
	}
	return err
}

// Run makes a script's calls in the launcher.
func (l *Launcher) Run(plan func(*Script)) error {
	return withScript(plan, func() error { return l.ask(launcherRole) })
}

// StartInit starts an init in a new PID namespace and those others, and has it make a script's calls.
// The one before must have been ended, and so must this one, even after an error, unless it is nil.
func (l *Launcher) StartInit(namespaces uintptr, plan func(*Script), onExit func(Exit)) (*Init, error) {
	init := &Init{Launcher: l, onExit: onExit, gone: make(chan struct{})}
	l.mu.Lock()
	l.init = init
	l.mu.Unlock()
	var started *Call
	err := l.Run(func(s *Script) {
		started = s.start(initRole, unix.CLONE_VM|unix.CLONE_FILES|unix.CLONE_NEWPID|namespaces, 0)
		plan(s)
	})
	if init.PID = started.Result; init.PID == 0 {
		return nil, err
	}
	return init, err
}

// Run makes a script's calls in the init. By its end, every child that had ended has been counted in Reaped.
func (i *Init) Run(plan func(*Script)) error {
	return withScript(plan, func() error {
		i.Launcher.mu.Lock()
		ending := i.ending
		i.Launcher.mu.Unlock()
		if ending {
			return ErrEnded
		}
		return i.Launcher.ask(initRole)
	})
}

// Spawn is Fork for a child of the init. The pid is the one in its namespace.
// The child shares the guest's descriptors until its script has it unshare them.
func (i *Init) Spawn(cgroup int, plan func(*Script)) (int, error) {
	var child *Call
	err := i.Run(func(s *Script) {
		child = s.start(childRole, unix.CLONE_VM|unix.CLONE_VFORK|unix.CLONE_FILES, cgroup)
		plan(s)
	})
	return child.Result, err
}

// Reaped is what its children that have ended have used.
func (i *Init) Reaped() syscall.Rusage {
	i.Launcher.mu.Lock()
	defer i.Launcher.mu.Unlock()
	return i.reaped
}

// End ends the init, and returns once the kernel has ended every other process of its namespace.
func (i *Init) End() error {
	return withScript(func(s *Script) { s.Add("exit", unix.SYS_EXIT_GROUP, 0) }, func() error {
		i.Launcher.mu.Lock()
		i.ending = true
		i.Launcher.mu.Unlock()
		err := i.Launcher.request(initRole)
		if err == nil {
			<-i.gone
		}
		return err
	})
}

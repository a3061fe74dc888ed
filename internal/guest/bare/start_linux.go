package bare

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags                        uint64
	_, _                         uint64
	parentTID                    uint64
	exitSignal, stack, stackSize uint64
	_, _, _                      uint64
	cgroup                       uint64
}

// start is a script's first call. It starts a process, which makes the rest, and its result is that one's pid.
// cgroup, when not zero, is the folder of the version 2 cgroup to start in.
func (s *Script) start(started role, flags uintptr, cgroup int) *Call {
	shared.starts, shared.started = true, started
	stack := &shared.processes[started].stack
	// Both architectures align a stack to 16 bytes, and a function may use a little room above it.
	bottom := uintptr(unsafe.Pointer(stack))
	top := (bottom + uintptr(len(stack)) - 64) &^ 15
	// The kernel writes the pid before the process runs, which the parent could not.
	flags |= unix.CLONE_PARENT_SETTID
	c := s.Add("fork", unix.SYS_CLONE, flags|uintptr(unix.SIGCHLD), top)
	pid := uintptr(unsafe.Pointer(&c.call.result))
	c.call.args[2] = pid
	if cgroup != 0 {
		args := cloneArgs{
			flags: uint64(flags) | unix.CLONE_INTO_CGROUP, parentTID: uint64(pid), exitSignal: uint64(unix.SIGCHLD),
			stack: uint64(bottom), stackSize: uint64(top - bottom), cgroup: uint64(cgroup),
		}
		c.call.trap, c.call.args = unix.SYS_CLONE3, [6]uintptr{uintptr(Copy(s, args)), unsafe.Sizeof(args)}
	}
	return c
}

// signalSetSize is the size of the kernel's set of signals.
const signalSetSize = 8

// The kernel's SIG_DFL and SIG_IGN.
const defaultAction, ignore = 0, 1

// IgnoreSignals ignores every signal but those kept. A child of Fork or of an init has the default actions again.
func (s *Script) IgnoreSignals(kept ...unix.Signal) { s.setSignals(ignore, kept...) }

func (s *Script) setSignals(handler uint64, kept ...unix.Signal) {
	action := Copy(s, [4]uint64{handler})
	skipped := uint64(1)<<(unix.SIGKILL-1) | 1<<(unix.SIGSTOP-1)
	for _, number := range kept {
		skipped |= 1 << (number - 1)
	}
	for bit := range 8 * signalSetSize {
		if skipped>>bit&1 == 0 {
			s.Add("setting a signal's action", unix.SYS_RT_SIGACTION, bit+1, action, 0, signalSetSize)
		}
	}
}

// Exec is a child's last call.
func (s *Script) Exec(program string, args, env []string) {
	s.Add("unblocking signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, Copy(s, uint64(0)), 0, signalSetSize)
	s.Add("exec", unix.SYS_EXECVE, program, args, env)
}

// Fork starts a child of this process, which makes a script's calls up to an Exec.
// onThread runs the fork itself on the thread that must make it.
func Fork(cgroup int, onThread func(fork func()), plan func(*Script)) (int, error) {
	var child *Call
	err := withScript(func(s *Script) {
		child = s.start(childRole, 0, cgroup)
		s.setSignals(defaultAction)
		plan(s)
	}, func() error {
		// The pipe closes when the child execs or ends.
		ended, held, err := os.Pipe()
		if err != nil {
			return err
		}
		defer ended.Close()
		onThread(func() { err = runHere() })
		held.Close()
		awaitExec(ended, int(child.call.result))
		return err
	})
	if err != nil {
		return 0, err
	}
	return child.Result, nil
}

// awaitExec kills a child that has been stopped. A program could do that, and the guest would wait for ever.
func awaitExec(ended *os.File, pid int) {
	for {
		_ = ended.SetReadDeadline(time.Now().Add(time.Second)) // A pipe takes deadlines.
		if _, err := ended.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		var info unix.Siginfo
		if unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo != 0 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

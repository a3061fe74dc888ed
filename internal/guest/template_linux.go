package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// A template is an interpreter that forks into other sandboxes. A process can
// enter only namespaces below its own, so the template's guest starts their guests.
//
//	host -> template's guest   a confine.Nest, with: a tie, the new guest's stream, its cgroups
//	                           A byte on the tie says that the guest has started. One from the
//	                           host has it killed, and the tie closes once it has ended.
//	new guest -> template      flags, limits, filter, folder and variables, between NULs,
//	                           with: six streams, a report socket, the guest's pidfd, its cgroups, its ruleset
//	fork -> new guest          on the report socket: a space with its seccomp listener, if the flags
//	                           ask for one, and then its pid or what failed

// nest starts a guest for each request on the plan's socket, and makes the socket that they reach the template on.
func (j *jail) nest() error {
	if j.plan.Nursery == 0 {
		return nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	j.templateEnd = os.NewFile(uintptr(pair[0]), "template")
	if err := unix.SetNonblock(j.plan.Nursery, true); err != nil {
		return err
	}
	raw, _ := os.NewFile(uintptr(j.plan.Nursery), "nursery").SyscallConn() // It fails only for a nil file.
	go func() {
		_ = raw.Read(func(fd uintptr) (finished bool) {
			for {
				packet, control := make([]byte, 1024), make([]byte, unix.CmsgSpace(4*16))
				n, controlSize, _, _, err := unix.Recvmsg(int(fd), packet, control, unix.MSG_CMSG_CLOEXEC)
				if err != nil || n == 0 {
					return !errors.Is(err, unix.EAGAIN)
				}
				messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
				if len(messages) != 1 {
					return true
				}
				fds, _ := unix.ParseUnixRights(&messages[0])
				j.startNested(packet[:n], fds, pair[1])
			}
		})
	}()
	return nil
}

// startNested leaves a failure for the host to find: the tie just closes.
func (j *jail) startNested(packet []byte, fds []int, template int) {
	_ = unix.SetNonblock(fds[0], true)
	tie, files := os.NewFile(uintptr(fds[0]), "tie"), []uintptr{0, 1, 2}
	for _, fd := range fds[1:] {
		defer unix.Close(fd)
		files = append(files, uintptr(fd))
	}
	var nest confine.Nest
	if wire.Decode(packet, &nest) != nil {
		tie.Close()
		return
	}
	attr := nest.Attributes()
	j.mu.Lock()
	defer j.mu.Unlock()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"sandpit", OnDescriptor}, &syscall.ProcAttr{
		Dir: "/", Env: []string{Env}, Files: append(files, uintptr(template)), Sys: &attr,
	})
	if err != nil {
		tie.Close()
		return
	}
	j.started[pid] = func(int, int) { tie.Close() }
	if nest.MapIDs(pid) == nil {
		_, _ = tie.Write([]byte{0})
	} else {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	go func() {
		_, err := tie.Read(make([]byte, 1))
		j.mu.Lock()
		defer j.mu.Unlock()
		if !errors.Is(err, os.ErrClosed) && j.started[pid] != nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
}

// adopt is spawn for a fork of the template, which confines itself from the same plan and becomes the guest's child.
func (j *jail) adopt(cmd wire.Command, files []*os.File, ended func(code, signal int)) (int, error) {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(self)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	outcome, report := os.NewFile(uintptr(pair[0]), "outcome"), os.NewFile(uintptr(pair[1]), "report")
	defer outcome.Close()
	var fds []int
	for _, file := range append(files, report) {
		fds = append(fds, int(file.Fd()))
	}
	fds = append(append(fds, self), j.plan.Cgroups...)
	var flags, limits string
	if j.plan.Root.Loopback {
		flags += " network"
	}
	if j.plan.Landlock != nil {
		flags, fds = flags+" landlock", append(fds, j.ruleset)
	}
	if j.plan.Supervised != nil {
		flags += fmt.Sprintf(" supervised=%d:%x", unix.SYS_SECCOMP, j.plan.Supervised)
	}
	for _, limit := range j.plan.Rlimits {
		limits += fmt.Sprintf(" %d=%d", limit.Resource, attainable(limit))
	}
	fields := append([]string{flags, limits, fmt.Sprintf("%x", j.plan.Seccomp), cmd.Dir}, cmd.Env...)
	j.mu.Lock()
	defer j.mu.Unlock()
	err = unix.Sendmsg(j.plan.Template, []byte(strings.Join(fields, "\x00")), unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
	report.Close()
	if err != nil {
		return 0, fmt.Errorf("asking the template: %w", err)
	}
	_ = outcome.SetReadDeadline(time.Now().Add(forkPatience))
	var said []byte
	if j.plan.Supervised != nil {
		err = j.answerFork(outcome)
	}
	if err == nil {
		said, err = io.ReadAll(outcome)
	}
	pid, _ := strconv.Atoi(string(said))
	if err != nil || pid <= 1 {
		return 0, errors.Join(fmt.Errorf("the template made no fork: %s", said), err)
	}
	j.started[pid] = ended
	return pid, nil
}

// answerFork takes the listener of a fork, which cannot inherit the guest's own.
func (j *jail) answerFork(outcome *os.File) (err error) {
	said, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	var n, controlSize int
	raw, _ := outcome.SyscallConn() // It fails only for a nil file.
	waitErr := raw.Read(func(fd uintptr) (finished bool) {
		n, controlSize, _, _, err = unix.Recvmsg(int(fd), said, control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = errors.Join(waitErr, err); err != nil {
		return err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return j.answer(fds[0])
		}
	}
	rest, _ := io.ReadAll(outcome)
	return fmt.Errorf("it sent no listener: %s%s", said[:n], rest)
}

// forkPatience is how long a template may take before it counts as hung.
const forkPatience = 5 * time.Second

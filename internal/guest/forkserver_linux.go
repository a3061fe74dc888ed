package guest

import (
	"cmp"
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

// A fork server is an interpreter that forks into other sandboxes. A process can
// enter only namespaces below its own, so the fork server's guest starts their guests.
//
//	host -> fork server's guest   a confine.Namespaces, with: a control socket, the new guest's socket for requests
//	                              A byte on the control socket says that the guest has started. One from
//	                              the host has it killed, and the socket closes once it has ended.
//	new guest -> fork server      flags, limits, seccomp's number and a filter, folder and variables, between NULs,
//	                              with: six streams, a report socket, the init's pidfd, its cgroups, its ruleset
//	fork -> new guest             on the report socket: a space with its seccomp listener, if the flags
//	                              ask for one, and then its pid or what failed

// serveGuestRequests starts a guest for each request on the plan's socket, and makes the
// socket that they reach the fork server on.
func (sb *sandbox) serveGuestRequests() error {
	if sb.plan.GuestRequestSocket == 0 {
		return nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	sb.forkServerEnd = os.NewFile(uintptr(pair[0]), "fork requests")
	if err := unix.SetNonblock(sb.plan.GuestRequestSocket, true); err != nil {
		return err
	}
	requests := os.NewFile(uintptr(sb.plan.GuestRequestSocket), "guest requests")
	go func() {
		for {
			packet, fds, err := receive(requests, 1024)
			if err != nil || len(fds) != 2 {
				return
			}
			sb.startReusableGuest(packet, fds[0], fds[1], pair[1])
		}
	}()
	return nil
}

// receive waits for up to size bytes on a socket that does not block, and the descriptors that come with them.
func receive(socket *os.File, size int) (data []byte, fds []int, err error) {
	data, rights := make([]byte, size), make([]byte, unix.CmsgSpace(4*16))
	var n, rightsSize int
	raw, _ := socket.SyscallConn() // It fails only for a nil file.
	waitErr := raw.Read(func(fd uintptr) (finished bool) {
		n, rightsSize, _, _, err = unix.Recvmsg(int(fd), data, rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err != nil || n == 0 {
		return nil, nil, cmp.Or(err, io.EOF)
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	return data[:n], fds, nil
}

// startReusableGuest leaves a failure for the host to find: the control socket just closes.
func (sb *sandbox) startReusableGuest(packet []byte, control, sandboxRequests, forkRequests int) {
	defer unix.Close(sandboxRequests)
	_ = unix.SetNonblock(control, true)
	controlSocket := os.NewFile(uintptr(control), "control")
	var namespaces confine.Namespaces
	if wire.Decode(packet, &namespaces) != nil {
		controlSocket.Close()
		return
	}
	attr := namespaces.Attributes()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"sandpit", reusable}, &syscall.ProcAttr{
		Dir: "/", Env: []string{Env, reusableEnv}, Sys: &attr,
		Files: []uintptr{0, 1, 2, fdSandboxRequests: uintptr(sandboxRequests), fdForkRequests: uintptr(forkRequests)},
	})
	if err != nil {
		controlSocket.Close()
		return
	}
	sb.started[pid] = func(int, int) { controlSocket.Close() }
	if namespaces.MapIDs(pid) == nil {
		_, _ = controlSocket.Write([]byte{0})
	} else {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	go func() {
		_, err := controlSocket.Read(make([]byte, 1))
		sb.mu.Lock()
		defer sb.mu.Unlock()
		if !errors.Is(err, os.ErrClosed) && sb.started[pid] != nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
}

// askForkServer gets a fork, which confines itself from the same plan and becomes the init's child.
func (sb *sandbox) askForkServer(cmd wire.Command, files []*os.File) (int, error) {
	if sb.init == nil {
		return 0, errors.New("the sandbox is not within a fork server")
	}
	self, err := unix.PidfdOpen(sb.init.PID, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(self)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	reportReader, report := os.NewFile(uintptr(pair[0]), "report"), os.NewFile(uintptr(pair[1]), "report")
	defer reportReader.Close()
	var fds []int
	for _, file := range append(files, report) {
		fds = append(fds, int(file.Fd()))
	}
	fds = append(append(fds, self), sb.plan.Cgroups...)
	var flags, limits string
	if sb.plan.Root.Loopback {
		flags += " network"
	}
	if sb.plan.Landlock != nil {
		flags, fds = flags+" landlock", append(fds, sb.ruleset)
	}
	supervised := sb.watched != confine.Watched{}
	if supervised {
		flags += " supervised"
	}
	for _, limit := range sb.plan.Rlimits {
		limits += fmt.Sprintf(" %d=%d", limit.Resource, cappedLimit(limit))
	}
	filter := fmt.Sprintf("%d:%x", unix.SYS_SECCOMP, sb.reusable.filter(addedFilter{sb.watched, true}))
	fields := append([]string{flags, limits, filter, cmd.Dir}, cmd.Env...)
	packet := []byte(strings.Join(fields, "\x00"))
	err = unix.Sendmsg(fdForkRequests, packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
	report.Close()
	if err != nil {
		return 0, fmt.Errorf("asking the fork server: %w", err)
	}
	_ = reportReader.SetReadDeadline(time.Now().Add(forkTimeout))
	var reported []byte
	if supervised {
		err = sb.superviseFork(reportReader)
	}
	if err == nil {
		reported, err = io.ReadAll(reportReader)
	}
	pid, _ := strconv.Atoi(string(reported))
	if err != nil || pid <= 1 {
		return 0, errors.Join(fmt.Errorf("the fork server made no fork: %s", reported), err)
	}
	return pid, nil
}

// superviseFork takes the listener of a fork, which cannot inherit the guest's own.
func (sb *sandbox) superviseFork(reportReader *os.File) error {
	reported, fds, err := receive(reportReader, 1)
	if err != nil {
		return err
	}
	if len(fds) != 1 {
		rest, _ := io.ReadAll(reportReader)
		return fmt.Errorf("it sent no listener: %s%s", reported, rest)
	}
	sb.serveListener(fds[0])
	return nil
}

// forkTimeout is how long a fork server may take before it counts as hung.
const forkTimeout = 5 * time.Second

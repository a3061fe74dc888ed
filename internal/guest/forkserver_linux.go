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

// A fork server is an interpreter that forks into other sandboxes. A process can
// enter only namespaces below its own, so the fork server's guest starts their guests.
//
//	host -> fork server's guest   a confine.Namespaces, with: a control socket, the new guest's stream, its cgroups
//	                              A byte on the control socket says that the guest has started. One from
//	                              the host has it killed, and the socket closes once it has ended.
//	new guest -> fork server      flags, limits, filter, folder and variables, between NULs,
//	                              with: six streams, a report socket, the guest's pidfd, its cgroups, its ruleset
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
	raw, _ := os.NewFile(uintptr(sb.plan.GuestRequestSocket), "guest requests").SyscallConn() // It fails only for a nil file.
	go func() {
		_ = raw.Read(func(fd uintptr) (finished bool) {
			for {
				packet, rights := make([]byte, 1024), make([]byte, unix.CmsgSpace(4*16))
				n, rightsSize, _, _, err := unix.Recvmsg(int(fd), packet, rights, unix.MSG_CMSG_CLOEXEC)
				if err != nil || n == 0 {
					return !errors.Is(err, unix.EAGAIN)
				}
				messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize])
				if len(messages) != 1 {
					return true
				}
				fds, _ := unix.ParseUnixRights(&messages[0])
				sb.startNestedGuest(packet[:n], fds, pair[1])
			}
		})
	}()
	return nil
}

// startNestedGuest leaves a failure for the host to find: the control socket just closes.
func (sb *sandbox) startNestedGuest(packet []byte, fds []int, forkServerFD int) {
	_ = unix.SetNonblock(fds[0], true)
	controlSocket, files := os.NewFile(uintptr(fds[0]), "control"), []uintptr{0, 1, 2}
	for _, fd := range fds[1:] {
		defer unix.Close(fd)
		files = append(files, uintptr(fd))
	}
	var namespaces confine.Namespaces
	if wire.Decode(packet, &namespaces) != nil {
		controlSocket.Close()
		return
	}
	attr := namespaces.Attributes()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"sandpit", OnDescriptor}, &syscall.ProcAttr{
		Dir: "/", Env: []string{Env}, Files: append(files, uintptr(forkServerFD)), Sys: &attr,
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

// spawnFork is spawn for a fork of the fork server, which confines itself from the same plan and becomes the guest's child.
func (sb *sandbox) spawnFork(cmd wire.Command, files []*os.File, ended exitFunc) (int, error) {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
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
	if sb.plan.Supervised != nil {
		flags += fmt.Sprintf(" supervised=%d:%x", unix.SYS_SECCOMP, sb.plan.Supervised)
	}
	for _, limit := range sb.plan.Rlimits {
		limits += fmt.Sprintf(" %d=%d", limit.Resource, cappedLimit(limit))
	}
	fields := append([]string{flags, limits, fmt.Sprintf("%x", sb.plan.Seccomp), cmd.Dir}, cmd.Env...)
	packet := []byte(strings.Join(fields, "\x00"))
	sb.mu.Lock()
	defer sb.mu.Unlock()
	err = unix.Sendmsg(sb.plan.ForkRequestSocket, packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
	report.Close()
	if err != nil {
		return 0, fmt.Errorf("asking the fork server: %w", err)
	}
	_ = reportReader.SetReadDeadline(time.Now().Add(forkTimeout))
	var reported []byte
	if sb.plan.Supervised != nil {
		err = sb.superviseFork(reportReader)
	}
	if err == nil {
		reported, err = io.ReadAll(reportReader)
	}
	pid, _ := strconv.Atoi(string(reported))
	if err != nil || pid <= 1 {
		return 0, errors.Join(fmt.Errorf("the fork server made no fork: %s", reported), err)
	}
	sb.started[pid] = ended
	return pid, nil
}

// superviseFork takes the listener of a fork, which cannot inherit the guest's own.
func (sb *sandbox) superviseFork(reportReader *os.File) (err error) {
	reported, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	var n, rightsSize int
	raw, _ := reportReader.SyscallConn() // It fails only for a nil file.
	waitErr := raw.Read(func(fd uintptr) (finished bool) {
		n, rightsSize, _, _, err = unix.Recvmsg(int(fd), reported, rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = errors.Join(waitErr, err); err != nil {
		return err
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return sb.serveListener(fds[0])
		}
	}
	rest, _ := io.ReadAll(reportReader)
	return fmt.Errorf("it sent no listener: %s%s", reported[:n], rest)
}

// forkTimeout is how long a fork server may take before it counts as hung.
const forkTimeout = 5 * time.Second

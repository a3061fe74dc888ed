//go:build unix

package sandbox

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/sandpit/sandpit/internal/guest"
)

// Launch starts a guest on this machine. The files become its descriptors from 4 on.
// wait returns once the guest has ended, which it does when stream is closed.
func (o Options) Launch(attr syscall.SysProcAttr, files []*os.File) (stream io.ReadWriteCloser, wait func() error, err error) {
	program, err := o.Program()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs, err := SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	attr.Setsid = true // It gets no terminal, and none of the terminal's signals.
	cmd := &exec.Cmd{
		Path: program, Args: []string{"sandpit", guest.OnDescriptor}, Env: []string{guest.Env}, Dir: "/",
		ExtraFiles: append([]*os.File{theirs}, files...), SysProcAttr: &attr,
	}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, nil, err
	}
	return ours, func() error { awaitExit(cmd); return nil }, nil
}

// SocketPair returns a socket for this process and its peer, to pass on.
func SocketPair(kind int) (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[0], true) // It cannot fail on a new socket.
	return os.NewFile(uintptr(fds[0]), "guest"), os.NewFile(uintptr(fds[1]), "host"), nil
}

//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/sandpit/sandpit/internal/guest"
)

// Launch starts a guest on this machine. The files become its descriptors from 4 on.
func (o Options) Launch(attr syscall.SysProcAttr, files []*os.File) (*Launched, error) {
	program, err := o.Program()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	attr.Setsid = true // It gets no terminal, and none of the terminal's signals.
	cmd := &exec.Cmd{
		Path: program, Args: []string{"sandpit", guest.OnDescriptor}, Env: []string{guest.Env}, Dir: "/",
		ExtraFiles: append([]*os.File{theirs}, files...), SysProcAttr: &attr,
	}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return &Launched{ours, cmd}, nil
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

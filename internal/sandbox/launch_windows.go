package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/sandpit/sandpit/internal/guest"
)

// Launch starts a guest on this machine.
func (o Options) Launch(attr syscall.SysProcAttr, _ []*os.File) (*Launched, error) {
	program, err := o.Program()
	if err != nil {
		return nil, err
	}
	attr.CreationFlags = syscall.CREATE_NEW_PROCESS_GROUP
	cmd := &exec.Cmd{Path: program, Args: []string{"sandpit", guest.OnStdio}, Env: []string{}, SysProcAttr: &attr}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return &Launched{struct {
		io.Reader
		io.WriteCloser
	}{out, in}, cmd}, nil
}

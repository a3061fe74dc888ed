//go:build unix && !linux

package guest

import (
	"os"
	"syscall"

	"github.com/sandpit/sandpit/internal/wire"
)

func startProcess(program string, cmd wire.Command, files []*os.File) (*os.Process, error) {
	attr := &os.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}}
	return os.StartProcess(program, cmd.Args, attr)
}

// maxStack is what every process gets, since Go has no step for a limit between fork and exec.
func maxStack() int64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &limit) // It fails only for an unknown resource.
	return int64(limit.Cur)
}

func endOf(state *os.ProcessState) (code, signal int) {
	return statusOf(state.Sys().(syscall.WaitStatus))
}

// signal interrupts or kills a started process and its group.
func (*sandbox) signal(pid int, kill bool) {
	_ = syscall.Kill(-pid, groupSignal(kill)) // The group may have just ended.
}

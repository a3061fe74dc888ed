package guest

import (
	"os"
	"syscall"
)

// pipe makes one that a process reads or writes. Unlike os.Pipe, it spares the process's end a stay in Go's poller.
func pipe(processReads bool) (ours, its *os.File, err error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	if processReads {
		ends[0], ends[1] = ends[1], ends[0]
	}
	_ = syscall.SetNonblock(ends[0], true) // It cannot fail on a new pipe.
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

//go:build unix

package guest

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// hostStream returns the stream to the host, set up for Go's poller.
func hostStream(stdio bool) (io.Reader, io.Writer) {
	open := func(fd int) *os.File {
		syscall.CloseOnExec(fd)
		_ = syscall.SetNonblock(fd, true) // A bad descriptor fails at its first read.
		return os.NewFile(uintptr(fd), "host")
	}
	if stdio {
		return open(0), open(1)
	}
	stream := open(3)
	return stream, stream
}

// exit skips the hooks of os.Exit, which in a test binary wait a second or write coverage files.
func exit(code int) { syscall.Exit(code) }

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && path[0] == '/' && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// sameDevice tells the folders on root's own file system from those mounted within it.
func sameDevice(root *os.Root) func(string, fs.FileInfo) bool {
	return func(_ string, info fs.FileInfo) bool {
		top, err := root.Stat(".")
		return err == nil && top.Sys().(*syscall.Stat_t).Dev == info.Sys().(*syscall.Stat_t).Dev
	}
}

// statusOf gives an exit code as a shell does, and the signal behind it.
func statusOf(status syscall.WaitStatus) (code, signal int) {
	if status.Signaled() {
		return 128 + int(status.Signal()), int(status.Signal())
	}
	return status.ExitStatus(), 0
}

// groupSignal interrupts or kills.
func groupSignal(kill bool) syscall.Signal {
	if kill {
		return syscall.SIGKILL
	}
	return syscall.SIGINT
}

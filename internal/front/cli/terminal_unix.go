//go:build unix

package cli

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// inBackground reports whether stdin is a terminal that another job has.
// Sandpit reads ahead of the program, and a read of that one would stop it.
func inBackground(stdin io.Reader) bool {
	if !isTerminal(stdin) {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(stdin.(*os.File).Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground != own
}

package uploads

import (
	"os"
	"syscall"
)

// allocate takes a file's room in one step, which makes its writes faster. Not every file system can.
func allocate(file *os.File, size int64) error { return syscall.Fallocate(int(file.Fd()), 0, 0, size) }

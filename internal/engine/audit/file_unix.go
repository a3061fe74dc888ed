//go:build unix

package audit

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// keepPrivate mends a file that someone else made for all to read. One that is open only to a group was meant to be.
func keepPrivate(f *os.File, info fs.FileInfo) {
	if info.Mode().Perm()&0o007 != 0 {
		_ = f.Chmod(0o600) // Only its owner may.
	}
}

// lock keeps other processes from appending until unlock, so that half a line can be taken back.
func lock(f *os.File) error {
	for deadline := time.Now().Add(stallTimeout); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		// Where the file system has no locks, O_APPEND still keeps lines apart.
		if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return nil
		}
	}
	return errors.New("another process keeps it locked")
}

// unlock is needed because a child that is being started has a copy of each descriptor, and with it the lock.
func unlock(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }

// checkSpace fails on a full disk, although a short line might still fit in the file's last block.
func checkSpace(f *os.File) error {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &disk) == nil && disk.Blocks > 0 && (disk.Bfree == 0 || disk.Bavail == 0 && os.Geteuid() != 0) {
		return unix.ENOSPC
	}
	return nil
}

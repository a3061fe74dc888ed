//go:build unix

package sandbox

import (
	"io/fs"
	"os"
	"syscall"
)

// ownerCanRead says whether the owner of top may read a file, or list a folder. For any server but root the kernel decides.
func ownerCanRead(top, info fs.FileInfo) bool {
	if os.Geteuid() != 0 || info.Mode()&fs.ModeSymlink != 0 {
		return true
	}
	owner, file := top.Sys().(*syscall.Stat_t), info.Sys().(*syscall.Stat_t)
	needed := fs.FileMode(0o4)
	if info.IsDir() {
		needed = 0o5
	}
	if file.Gid == owner.Gid {
		needed <<= 3
	}
	// The owner of a file can give itself the permission.
	return file.Uid == owner.Uid || info.Mode()&needed == needed
}

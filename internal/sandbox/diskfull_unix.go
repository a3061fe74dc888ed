//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// HasLessRoom says that dir's file system is known to have fewer bytes free.
func HasLessRoom(dir string, bytes int64) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Bavail*uint64(stat.Bsize) < uint64(bytes)
}

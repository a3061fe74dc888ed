//go:build unix

package sandbox

import "golang.org/x/sys/unix"

func hasLessRoom(dir string, bytes int64) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Bavail*uint64(stat.Bsize) < uint64(bytes)
}

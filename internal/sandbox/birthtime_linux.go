package sandbox

import "golang.org/x/sys/unix"

// birthTime is when a file was made, or zero where its file system does not say.
func birthTime(path string) int64 {
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

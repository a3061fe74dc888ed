//go:build unix

package cache

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
)

var self = sync.OnceValue(os.Geteuid)

func inodeOf(info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{number: stat.Ino, links: uint64(stat.Nlink), mine: int(stat.Uid) == self()} //nolint:unconvert // Nlink's width varies
}

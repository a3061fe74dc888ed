//go:build unix

package cache

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
)

var ownUID = sync.OnceValue(os.Geteuid)

func inodeOf(info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	links := uint64(stat.Nlink) //nolint:unconvert // Nlink's width varies
	return inode{number: stat.Ino, links: links, mine: int(stat.Uid) == ownUID()}
}

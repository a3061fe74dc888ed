//go:build unix

package container

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// watchRepositories returns a check that no writable mount's .git has been touched since.
// The container engine mounts by path and follows links, and a program that began before
// .git existed can swap it for one. It cannot do so without changing its ctime.
func watchRepositories(view sandbox.View) (unchanged func() error) {
	type stamp struct {
		inode   uint64
		changed unix.Timespec
	}
	stampOf := func(path string) stamp {
		var stat unix.Stat_t
		_ = unix.Lstat(path, &stat) // One that is missing has the zero stamp.
		return stamp{stat.Ino, stat.Ctim}
	}
	before := map[string]stamp{}
	for _, mount := range view.Mounts {
		if mount.Kind == sandbox.Operator && mount.Writable {
			path := filepath.Join(mount.Real, ".git")
			before[path] = stampOf(path)
		}
	}
	return func() error {
		for path, was := range before {
			if stampOf(path) != was {
				return fmt.Errorf("protecting %s: %w; try again", path, errStale)
			}
		}
		return nil
	}
}

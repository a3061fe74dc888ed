//go:build !unix

package cache

import "io/fs"

func inodeOf(fs.FileInfo) inode { return inode{links: 1, mine: true} }

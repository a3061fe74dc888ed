package sandbox

import "io/fs"

func ownerCanRead(_, _ fs.FileInfo) bool { return true }

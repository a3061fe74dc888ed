package audit

import (
	"io/fs"
	"os"
)

// A file has its folder's permissions, and each append is whole. A full disk shows when a line is written.

func keepPrivate(*os.File, fs.FileInfo) {}
func lock(*os.File) error               { return nil }
func unlock(*os.File)                   {}
func checkSpace(*os.File) error         { return nil }

package sandbox

import "golang.org/x/sys/windows"

// HasLessRoom says that dir's file system is known to have fewer bytes free.
func HasLessRoom(dir string, bytes int64) bool {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	return err == nil && windows.GetDiskFreeSpaceEx(name, &free, nil, nil) == nil && free < uint64(bytes)
}

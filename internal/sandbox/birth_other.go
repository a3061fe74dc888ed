//go:build !linux

package sandbox

// birth is not needed, since APFS and NTFS give no two files the same id.
func birth(string) int64 { return 0 }

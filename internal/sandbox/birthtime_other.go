//go:build !linux

package sandbox

// birthTime is not needed, since APFS and NTFS give no two files the same id.
func birthTime(string) int64 { return 0 }

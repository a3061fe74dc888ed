package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// HostDiskFull returns an error when a failed process's output tells of a full disk, and a
// folder of the host's that it could write to indeed has less room than the limit promises.
// Those are the writable mounts and, on a tier without mounts, the sandbox's own folders.
func (b *Box) HostDiskFull(output string, limit int64, mounts ...string) error {
	output = strings.ToLower(output)
	if !strings.Contains(output, "no space left on device") && !strings.Contains(output, "enospc") {
		return nil
	}
	if own := b.guest.Plan.Scratch; own != "" && HasLessRoom(own, limit) {
		return fmt.Errorf("the host's disk is full at %s; free some space, or set TMPDIR", filepath.Dir(own))
	}
	for _, dir := range mounts {
		if HasLessRoom(dir, limit) {
			return fmt.Errorf("the host's disk is full at %s; free some space", dir)
		}
	}
	return nil
}

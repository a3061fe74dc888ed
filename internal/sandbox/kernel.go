package sandbox

import "fmt"

// KernelAtLeast compares a Linux release, such as "6.1.0-18-amd64", with a version.
// It builds on every system, since a container's kernel need not be the host's.
func KernelAtLeast(release string, major, minor int) bool {
	var hasMajor, hasMinor int
	_, _ = fmt.Sscanf(release, "%d.%d", &hasMajor, &hasMinor)
	if hasMajor != major {
		return hasMajor > major
	}
	return hasMinor >= minor
}

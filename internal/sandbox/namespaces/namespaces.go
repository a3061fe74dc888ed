// Package namespaces is the fullest tier. A sandbox has user, mount, PID,
// network, IPC and UTS namespaces and a fresh read-only root, and its programs
// have no capabilities and run under seccomp, Landlock and a cgroup.
//
// It needs Linux 5.12 and the right to make user namespaces.
package namespaces

// Name is the tier's name.
const Name = "namespaces"

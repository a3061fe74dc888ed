// Package cgroup limits and measures a sandbox's processes with a control group
// of version 1 or 2. It makes groups only beneath this process's own, or in a
// systemd scope that it asks for, and removes them.
package cgroup

import "sync/atomic"

var claimed atomic.Bool

// Claim says that this process is Sandpit's own, and so may be moved. Version 2
// gives limits only to groups whose parent holds no process, so without a claim
// most hosts have none to give. Call release before the process exits.
func Claim() (release func()) {
	claimed.Store(true)
	return moveBack
}

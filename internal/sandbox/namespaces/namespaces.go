// Package namespaces is the fullest tier. A sandbox has user, mount, PID,
// network, IPC and UTS namespaces and a fresh read-only root, and its programs
// have no capabilities and run under seccomp, Landlock and a cgroup.
//
// It needs Linux 5.12 and the right to make user namespaces.
package namespaces

import "github.com/sandpit/sandpit/internal/sandbox"

const name = "namespaces"

var traits = sandbox.Traits{
	Confines: true, OwnRoot: true, OwnNetwork: true, PrivateToolchains: true, ForkServers: true, Steady: true,
	// What this tier cannot protect, another would take only by protecting less.
	HandsOn: false,
}

// Tier describes the tier.
var Tier = sandbox.Tier{Name: name, Traits: traits, New: New}

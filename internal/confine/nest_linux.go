package confine

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// InsideID is the uid and gid of programs in a user namespace, as they see it.
const InsideID = 1000

// Nest describes the namespaces to start a guest in.
type Nest struct {
	// User is who InsideID is outside. Privileged says that this is not the starter itself.
	User                    User
	Privileged, HostNetwork bool
}

// Attributes starts a guest in those namespaces.
func (n Nest) Attributes() syscall.SysProcAttr {
	attr := syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: InsideID, HostID: n.User.UID, Size: 1}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: InsideID, HostID: n.User.GID, Size: 1}},
		GidMappingsEnableSetgroups: n.Privileged,
		// The guest is not root inside, so only these survive its exec. They count in its namespaces alone.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETUID, unix.CAP_SETGID,
			unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_PTRACE,
		},
	}
	if !n.HostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}

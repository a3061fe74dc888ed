package confine

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// InsideID is the uid and gid of programs in a user namespace, as they see it.
const InsideID = 1000

// Attributes starts a guest in those namespaces.
func (n Namespaces) Attributes() syscall.SysProcAttr {
	attr := syscall.SysProcAttr{
		// Go copies the whole server for a new user namespace, so as to map ids before
		// the exec. A guest does nothing until it has its plan, so MapIDs can come after.
		Cloneflags: unix.CLONE_VFORK | unix.CLONE_VM |
			unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		// The guest is not root inside, so only these survive its exec. They count in its namespaces alone.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETUID, unix.CAP_SETGID,
			unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_PTRACE, unix.CAP_SYS_CHROOT,
		},
	}
	if !n.HostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}

// MapIDs completes the namespaces of a guest that has just been started.
func (n Namespaces) MapIDs(pid int) error {
	settings := [][2]string{
		{"setgroups", "deny"}, // Only then may an ordinary user map a group.
		{"uid_map", fmt.Sprintf("%d %d 1", InsideID, n.User.UID)},
		{"gid_map", fmt.Sprintf("%d %d 1", InsideID, n.User.GID)},
	}
	if n.Privileged {
		settings = settings[1:]
	}
	for _, setting := range settings {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, setting[0]), []byte(setting[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

package confine

import "golang.org/x/sys/unix"

// Kinds of Landlock access.
const (
	Read    = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	List    = unix.LANDLOCK_ACCESS_FS_READ_DIR
	Devices = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	// Write is everything but making and controlling devices.
	Write = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
	// FileAccess is what a rule for anything but a folder may hold.
	FileAccess = Devices | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// The ABI that brought each ability of Landlock.
const (
	ABIRefer       = 2
	ABITruncate    = 3
	ABIDeviceIoctl = 5
	ABIScopes      = 6
	ABIUnixPaths   = 9
)

// LandlockABI is the kernel's version of Landlock, or 0 where it has none.
func LandlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// NewLandlock plans a ruleset that allows only rules, as far as a kernel with
// this ABI can tell. It always keeps abstract sockets within the sandbox, and with signals those too.
func NewLandlock(abi int, rules []Rule, signals bool) *Landlock {
	plan := &Landlock{Handled: unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1}
	for since, access := range map[int]uint64{
		ABIRefer:       unix.LANDLOCK_ACCESS_FS_REFER,
		ABITruncate:    unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		ABIDeviceIoctl: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		ABIUnixPaths:   unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi >= since {
			plan.Handled |= access
		}
	}
	if abi >= ABIScopes {
		plan.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		if signals {
			plan.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
		}
	}
	for _, rule := range rules {
		rule.Access &= plan.Handled
		plan.Rules = append(plan.Rules, rule)
	}
	return plan
}

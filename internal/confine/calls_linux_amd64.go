package confine

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// The calls that only this architecture has.
var (
	oldDangerous = []uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT, unix.SYS_USELIB, unix.SYS_USTAT, unix.SYS_SYSFS}
	oldChown     = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}
	oldUtime     = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
	// oldChmod and oldCreate take a path and a mode; oldOpen a path, flags and a mode.
	oldChmod  = []uint32{unix.SYS_CHMOD}
	oldCreate = []uint32{unix.SYS_CREAT, unix.SYS_MKNOD}
	oldOpen   = []uint32{unix.SYS_OPEN}
)

// The older calls that take a path and an owner, and that the guest has to tell apart.
const OldChown, OldLchown = unix.SYS_CHOWN, unix.SYS_LCHOWN

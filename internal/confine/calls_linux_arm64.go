package confine

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// This architecture has none of the calls that the "at" family replaced.
var oldDangerous, oldChown, oldUtime, oldChmod, oldCreate, oldOpen []uint32

// No call has these numbers.
const OldChown, OldLchown = -1, -2

package guest

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
)

// makeRuleset builds the Landlock ruleset that each child takes on.
func (sb *sandbox) makeRuleset() error {
	plan := sb.plan.Landlock
	if plan == nil {
		return nil
	}
	// An older kernel takes a longer struct as long as what it does not know is zero.
	attr := unix.LandlockRulesetAttr{Handled_access_fs: plan.Handled, Scoped: plan.Scoped}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("making the Landlock ruleset: %w", errno)
	}
	sb.ruleset = int(fd)
	for _, rule := range plan.Rules {
		if err := allow(sb.ruleset, rule, plan.OwnProc); err != nil {
			return fmt.Errorf("allowing %s: %w", rule.Path, err)
		}
	}
	return nil
}

func openRule(rule confine.Rule) (int, error) {
	if rule.Resolved {
		return unix.Openat2(unix.AT_FDCWD, rule.Path, &confine.SourceOpening)
	}
	return unix.Open(rule.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
}

// allow adds a rule. With keep the path stays open: a rule follows an inode, and /proc
// makes new ones for files that fall out of use.
func allow(ruleset int, rule confine.Rule, keep bool) error {
	fd, err := openRule(rule)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil // What the guest cannot reach needs no rule.
	} else if err != nil {
		return err
	}
	if !keep {
		defer unix.Close(fd)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rule.Access &= confine.FileAccess
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rule.Access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

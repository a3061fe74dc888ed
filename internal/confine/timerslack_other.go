//go:build !linux

package confine

// UseHostTimerSlack does nothing, since only Linux has the setting.
func UseHostTimerSlack() {}

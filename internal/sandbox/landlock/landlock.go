// Package landlock is the tier for hosts that refuse user namespaces. It needs no
// privilege: Landlock limits files, and seccomp closes what Landlock leaves open.
package landlock

// Name is the tier's name.
const Name = "landlock"

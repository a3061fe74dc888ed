// Package native holds what the two Linux tiers share: the system folders that
// every program sees, the user that a root server runs programs as, and limits.
package native

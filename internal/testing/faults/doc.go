// Package faults tests the real binary under what a long life brings: kills,
// upgrades, full disks, clients that stall and input that is far too large.
package faults

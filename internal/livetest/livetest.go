// Package livetest starts the real binary as a server on loopback, calls it, and
// counts what it holds of the machine. The soak and the fault tests share it.
package livetest

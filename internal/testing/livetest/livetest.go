// Package livetest starts the real binary as a server on loopback, calls it, and
// counts what it holds of the machine. The soak, the fault tests and the benchmark share it.
package livetest

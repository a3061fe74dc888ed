// Package sockdiag asks Linux who owns a TCP socket. The guest uses it, so it imports neither net nor net/netip.
package sockdiag

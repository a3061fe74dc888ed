//go:build !linux

package container

import "github.com/sandpit/sandpit/internal/sandbox"

// Only on Linux do the users of containers and of the host's files meet.

func spareID() (int, error)             { return 0, nil }
func handOver(sandbox.View, host) error { return nil }

//go:build !linux

package sockowner

import "net"

// Watch returns ErrCannotTell.
func Watch(*net.TCPListener) (net.Listener, error) { return nil, ErrCannotTell }

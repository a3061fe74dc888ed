// Package sockowner tells whether a loopback TCP connection comes from this process's own user.
package sockowner

import (
	"errors"
	"net"
)

// ErrCannotTell is a system that does not say who owns a socket.
var ErrCannotTell = errors.New("this system cannot tell which user is calling")

// ownAddr carries the answer through the wrappers that limits and TLS put around a connection.
type ownAddr struct{ net.Addr }

// IsOwn reports whether conn came through a listener from Watch, and from this process's user.
func IsOwn(conn net.Conn) bool {
	_, own := conn.RemoteAddr().(ownAddr)
	return own
}

package sockowner

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/guest/sockdiag"
)

// Watch returns a listener that looks up the owner of each connection, for IsOwn.
// Its error is ErrCannotTell only where that will never work.
func Watch(inner *net.TCPListener) (net.Listener, error) {
	if looksLikeStrangers() {
		return nil, fmt.Errorf("%w: in this user namespace, other users have the same id as this one", ErrCannotTell)
	}
	address := inner.Addr().(*net.TCPAddr).AddrPort()
	diag, err := sockdiag.Open(sockdiag.End{IP: address.Addr().Unmap().AsSlice(), Port: address.Port()})
	if err != nil {
		return nil, classify(err)
	}
	return &listener{inner, diag, uint32(os.Geteuid())}, nil
}

// classify keeps a passing failure, such as a lack of descriptors, from opening the server to everyone.
func classify(err error) error {
	if sockdiag.IsLasting(err) {
		return fmt.Errorf("%w: sock_diag: %w", ErrCannotTell, err)
	}
	return fmt.Errorf("ask the kernel who owns a socket: %w", err)
}

// looksLikeStrangers reports whether this process has the id under which the
// kernel shows all the users that its user namespace does not map.
func looksLikeStrangers() bool {
	overflow := "65534"
	if set, err := os.ReadFile("/proc/sys/kernel/overflowuid"); err == nil {
		overflow = strings.TrimSpace(string(set))
	}
	if strconv.Itoa(os.Geteuid()) != overflow {
		return false
	}
	idMap, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && !slices.Equal(strings.Fields(string(idMap)), []string{"0", "0", "4294967295"})
}

type listener struct {
	*net.TCPListener
	diag *sockdiag.Diag
	uid  uint32
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	if l.isOwn(conn) {
		return ownConn{conn}, nil
	}
	return conn, nil
}

func (l *listener) Close() error {
	l.diag.Close()
	return l.TCPListener.Close()
}

func (l *listener) isOwn(conn *net.TCPConn) (own bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { own = l.diag.PeerIs(int(l.uid), int(fd)) })
	}
	return own
}

type ownConn struct{ *net.TCPConn }

func (c ownConn) RemoteAddr() net.Addr { return ownAddr{c.TCPConn.RemoteAddr()} }

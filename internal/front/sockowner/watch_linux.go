package sockowner

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Watch returns a listener that looks up the owner of each connection, for IsOwn.
// Its error is ErrCannotTell only where that will never work.
func Watch(inner *net.TCPListener) (net.Listener, error) {
	if looksLikeStrangers() {
		return nil, fmt.Errorf("%w: in this user namespace, other users have the same id as this one", ErrCannotTell)
	}
	diag, err := openDiag()
	if err != nil {
		return nil, classify(err)
	}
	// A kernel without tcp_diag finds no socket at all, not even the listener.
	address := inner.Addr().(*net.TCPAddr).AddrPort()
	if _, err := diag.find(address, netip.AddrPortFrom(address.Addr(), 0)); err != nil {
		diag.Close()
		return nil, classify(err)
	}
	return &listener{inner, diag, uint32(os.Geteuid())}, nil
}

// classify keeps a passing failure, such as a lack of descriptors, from opening the server to everyone.
func classify(err error) error {
	lasting := []unix.Errno{unix.ENOENT, unix.EPROTONOSUPPORT, unix.EAFNOSUPPORT, unix.EOPNOTSUPP, unix.EPERM, unix.EACCES}
	if errno, _ := errors.AsType[unix.Errno](err); slices.Contains(lasting, errno) {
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
	diag *diag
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

func (l *listener) isOwn(conn *net.TCPConn) bool {
	peer, err := l.diag.find(conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort())
	// A socket that its process has closed has no inode, and may read as root's.
	if err != nil || peer.Inode == 0 || peer.UID != l.uid {
		return false
	}
	// In place of a socket that is gone the kernel may find a listener on its port, or its successor.
	return slices.Contains([]uint8{established, finWait1, finWait2}, peer.State) && stillConnected(conn)
}

func stillConnected(conn *net.TCPConn) (connected bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, err := unix.Getpeername(int(fd))
			connected = err == nil
		})
	}
	return connected
}

type ownConn struct{ *net.TCPConn }

func (c ownConn) RemoteAddr() net.Addr { return ownAddr{c.TCPConn.RemoteAddr()} }

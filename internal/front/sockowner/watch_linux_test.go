package sockowner

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(t *testing.T, address string) *listener {
	inner, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	if err != nil {
		t.Skip(err)
	}
	watched := must(Watch(inner))
	t.Cleanup(func() { watched.Close() })
	return watched.(*listener)
}

func acceptsAsOwn(l net.Listener) bool {
	conn := must(l.Accept())
	defer conn.Close()
	return IsOwn(conn)
}

func TestOnlyAnOpenSocketOfThisUserIsOwn(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "127.0.0.2:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			l := listen(t, address)
			check := func(what string, want bool, act func(*net.TCPConn)) {
				client := must(net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr)))
				defer client.Close()
				act(client)
				if got := acceptsAsOwn(l); got != want {
					t.Errorf("%s: own is %v", what, got)
				}
			}
			reset := func(c *net.TCPConn) { _ = errors.Join(c.SetLinger(0), c.Close()) }
			check("open", true, func(*net.TCPConn) {})
			check("has finished sending", true, func(c *net.TCPConn) { _ = c.CloseWrite() })
			check("closed", false, func(c *net.TCPConn) { c.Close() })
			check("reset", false, reset)
			check("replaced by a listener", false, func(c *net.TCPConn) {
				reset(c)
				if successor, err := net.Listen("tcp", c.LocalAddr().String()); err == nil {
					t.Cleanup(func() { successor.Close() })
				}
			})
			l.uid++
			check("another user's", false, func(*net.TCPConn) {})
		})
	}
}

// Java connects to an IPv4 server this way.
func TestAnIPv6SocketWithAMappedAddressIsFound(t *testing.T) {
	l := listen(t, "127.0.0.1:0")
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Skip(err)
	}
	defer unix.Close(fd)
	to := l.Addr().(*net.TCPAddr).AddrPort()
	if err := unix.Connect(fd, &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}); err != nil {
		t.Fatal(err)
	}
	if !acceptsAsOwn(l) {
		t.Error("it is not own")
	}
}

func TestATransientFailureIsNotASystemThatCannotTell(t *testing.T) {
	if errors.Is(classify(unix.EMFILE), ErrCannotTell) || !errors.Is(classify(unix.EPROTONOSUPPORT), ErrCannotTell) {
		t.Error("the two are confused")
	}
}

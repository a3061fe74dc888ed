package guest

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/guest/sockdiag"
	"github.com/sandpit/sandpit/internal/wire"
)

// listenForServices returns the services' port. The host asks each request for a password. On a shared
// loopback that is not enough, since other users can read it in the arguments of a command such as curl.
func (p *proxy) listenForServices(shared bool) (int, error) {
	on, address := p.loopback, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	if shared {
		on = namespaceLoopback{p.sandbox}
	}
	accept, port, err := on.Listen(address)
	if err != nil {
		return 0, fmt.Errorf("listening for services: %w", err)
	}
	var owners *sockdiag.Diag
	if shared {
		if owners, err = sockdiag.Open(sockdiag.End{IP: address.Addr[:], Port: uint16(port)}); err == nil {
			p.sandbox.listeners = append(p.sandbox.listeners, owners.File)
		} else if !sockdiag.IsLasting(err) {
			return 0, fmt.Errorf("asking the kernel who owns a socket: %w", err)
		}
	}
	// The slots are its own, as a request that comes by way of the proxy already holds one of that.
	go serveEach(accept, make(chan struct{}, wire.MaxTunnels), func(socket *os.File) {
		if owners == nil || isFromOwnUser(owners, socket) {
			p.tunnel(socket, socket, wire.ServicePort)
		}
	})
	return port, nil
}

func isFromOwnUser(owners *sockdiag.Diag, socket *os.File) (own bool) {
	raw, _ := socket.SyscallConn() // It fails only for a nil file.
	_ = raw.Control(func(fd uintptr) { own = owners.PeerIs(os.Geteuid(), int(fd)) })
	return own
}

package guest

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// A proxy hands connections on the sandbox's loopback to the host. It uses bare
// sockets because package net would put off the guest's init.
type proxy struct {
	conn     *wire.Conn
	opened   atomic.Uint32
	slots    chan struct{}
	loopback loopback
	sandbox  *sandbox
}

func newProxy(conn *wire.Conn, sb *sandbox) *proxy {
	return &proxy{conn: conn, slots: make(chan struct{}, wire.MaxTunnels), loopback: sb.loopback, sandbox: sb}
}

// listenForHost opens the port of wire.Listen.
func (p *proxy) listenForHost() (int, error) {
	serve := func(socket *os.File) { p.tunnel(socket, socket, wire.ServedPort) }
	return p.listen(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}, serve)
}

// listenForProxy returns the proxy's port.
func (p *proxy) listenForProxy(forwards []confine.Forward) (int, error) {
	serve := func(socket *os.File) { p.tunnel(socket, socket, wire.ProxyPort) }
	for _, forward := range forwards {
		if forward.Port == 0 {
			serve = p.preferOwnServer
		} else if err := p.forward(forward); err != nil {
			return 0, fmt.Errorf("listening on %s: %w", forward.Name, err)
		}
	}
	port, err := p.listen(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}, serve)
	if err != nil {
		return 0, fmt.Errorf("listening for the proxy: %w", err)
	}
	return port, nil
}

// listen serves each connection to address, and then closes it.
func (p *proxy) listen(address unix.Sockaddr, serve func(*os.File)) (port int, err error) {
	accept, port, err := p.loopback.Listen(address)
	if err != nil {
		return 0, err
	}
	go serveEach(accept, p.slots, serve)
	return port, nil
}

func serveEach(accept func() (*os.File, error), slots chan struct{}, serve func(*os.File)) {
	for socket, err := accept(); err == nil; socket, err = accept() {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			defer socket.Close()
			serve(socket)
		}()
	}
}

// tunnel sends request to the host's proxy, and its answer to socket until the host has nothing more to send.
func (p *proxy) tunnel(socket io.Writer, request io.Reader, port wire.Port) {
	id := wire.FirstTunnel | p.opened.Add(1)
	stream := p.conn.Open(id)
	defer stream.Close()
	if p.conn.Send(wire.Tunnel, id, []byte{byte(port)}) != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stream, request)
		_ = stream.CloseWrite()
	}()
	_, _ = io.Copy(socket, stream)
}

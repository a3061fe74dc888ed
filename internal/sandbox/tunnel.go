package sandbox

import (
	"context"
	"errors"
	"io"

	"github.com/sandpit/sandpit/internal/wire"
)

// Serve opens a port on the sandbox's own loopback, which the tier must have. serve gets each connection to it, and closes that.
func (b *Box) Serve(ctx context.Context, serve func(io.ReadWriteCloser)) (port int, err error) {
	b.mu.Lock()
	b.served = serve
	b.mu.Unlock()
	answer, err := b.ask(ctx, wire.Listen, wire.Path{}, nil)
	return answer.ProxyPort, err
}

func (b *Box) tunnel(frame wire.Frame) error {
	var serve func(io.ReadWriteCloser)
	if len(frame.Payload) == 1 {
		serve = b.serverOf(wire.Port(frame.Payload[0]))
	}
	if serve == nil || frame.ID < wire.FirstTunnel {
		return errors.New("its guest asked for a proxy that it does not have")
	}
	stream := b.conn.Open(frame.ID)
	if !b.startServing(serve, tunnel{stream, b}) {
		return stream.Close()
	}
	return nil
}

// serverOf is nil for a port that the sandbox does not have.
func (b *Box) serverOf(port wire.Port) func(io.ReadWriteCloser) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case port == wire.ProxyPort:
		return b.proxy
	case port == wire.ServedPort:
		return b.served
	case port == wire.ServicePort && b.services != nil:
		return b.serveService
	}
	return nil
}

// startServing is false when too many are being served. The proxy may still be dialling for those that the program has dropped.
func (b *Box) startServing(serve func(io.ReadWriteCloser), conn io.ReadWriteCloser) bool {
	select {
	case b.tunnels <- struct{}{}:
	default:
		return false
	}
	go func() {
		defer func() { <-b.tunnels }()
		serve(conn)
	}()
	return true
}

// A tunnel lets the proxy tell a program that has finished sending from a sandbox that has ended.
type tunnel struct {
	*wire.Stream
	box *Box
}

func (t tunnel) Done() <-chan struct{} { return t.box.done }

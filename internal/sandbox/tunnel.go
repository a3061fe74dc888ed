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
	id, serve := frame.ID, b.proxy
	if len(frame.Payload) > 0 {
		b.mu.Lock()
		serve = b.served
		b.mu.Unlock()
	}
	if serve == nil || id < wire.FirstTunnel {
		return errors.New("its guest asked for a proxy that it does not have")
	}
	stream := b.conn.Open(id)
	select {
	case b.tunnels <- struct{}{}:
	default:
		// The proxy may still be dialling for connections that the program has dropped.
		return stream.Close()
	}
	go func() {
		defer func() { <-b.tunnels }()
		serve(tunnel{stream, b})
	}()
	return nil
}

// A tunnel lets the proxy tell a program that has finished sending from a sandbox that has ended.
type tunnel struct {
	*wire.Stream
	box *Box
}

func (t tunnel) Done() <-chan struct{} { return t.box.done }

package sandbox

import (
	"errors"

	"github.com/sandpit/sandpit/internal/wire"
)

func (b *Box) tunnel(id uint32) error {
	if b.proxy == nil || id < wire.FirstTunnel {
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
		b.proxy(tunnel{stream, b})
	}()
	return nil
}

// A tunnel lets the proxy tell a program that has finished sending from a sandbox that has ended.
type tunnel struct {
	*wire.Stream
	box *Box
}

func (t tunnel) Done() <-chan struct{} { return t.box.done }

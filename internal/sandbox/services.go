package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
)

// Services answer on a port of one sandbox's loopback, which may also be the host's.
type Services interface {
	// Env gives the variables that lead programs to that port.
	Env(port int) []string
	// Serve handles one connection, and closes it. ctx ends with the sandbox.
	Serve(ctx context.Context, conn io.ReadWriteCloser)
}

func (b *Box) serveService(conn io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-b.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	b.services.Serve(ctx, conn)
}

// listenForServices stands in for a guest that cannot listen, as none can away from Linux.
func (b *Box) listenForServices() (port int, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("listening for services: %w", err)
	}
	go func() {
		<-b.done
		listener.Close()
	}()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if !b.startServing(b.serveService, conn) {
				conn.Close()
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

//go:build unix

package engine

import (
	"context"
	"net"
)

func dial(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

//go:build unix

package docker

import (
	"context"
	"net"
)

func dial(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

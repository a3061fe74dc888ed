package gateway

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A privateConn is known to come from the installer.
type privateConn struct {
	net.Conn
	// target is set on a connection that was made with CONNECT.
	target *url.URL
}

// ServeConn serves one connection from a sandbox's own loopback, and closes it.
func (g *Gateway) ServeConn(conn io.ReadWriteCloser) {
	// The HTTP server needs deadlines, which a pipe has and conn does not.
	near, far := net.Pipe()
	defer conn.Close()
	defer far.Close()
	g.serveConn(&privateConn{Conn: near})
	go func() {
		_, _ = io.Copy(far, conn)
		far.Close()
	}()
	_, _ = io.Copy(conn, far)
}

func (g *Gateway) serveConn(conn *privateConn) {
	listener := &oneConnListener{conn}
	_ = g.server.Serve(listener)
	if listener.conn != nil {
		conn.Close()
	}
}

// oneConnListener is a listener with one connection.
type oneConnListener struct{ conn net.Conn }

func (s *oneConnListener) Accept() (net.Conn, error) {
	conn := s.conn
	if s.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConnListener) Close() error { return nil }

func (*oneConnListener) Addr() net.Addr { return &net.TCPAddr{} }

// tunnel answers CONNECT by being the other end itself, so that what passes
// through is checked and fetched like any other request. Some installers
// tunnel even plain HTTP.
func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) error {
	target := &url.URL{Scheme: "http", Host: r.URL.Host}
	isIndex := strings.HasSuffix(target.Host, Domain+":80")
	lists := func(to route) bool { return Listed(to.RealHosts, target) }
	if !isIndex && !slices.ContainsFunc(g.routes, lists) {
		return errRefused
	}
	var config *tls.Config
	if !isIndex {
		target = &url.URL{Scheme: "https", Host: strings.TrimSuffix(target.Host, ":443")}
		authority, err := g.authority()
		if err == nil {
			config, err = authority.certify(target.Hostname())
		}
		if err != nil {
			return err
		}
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	if config != nil {
		conn = tls.Server(conn, config)
	}
	g.serveConn(&privateConn{conn, target})
	return nil
}

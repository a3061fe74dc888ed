package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// An Endpoint is the HTTP proxy that one sandbox connects to. Its handler gets only that sandbox's requests.
type Endpoint struct {
	handler    http.HandlerFunc
	server     *http.Server
	password   string
	authority  func() (*authority, error)
	listenOnce func() (string, error)
}

// NewEndpoint listens nowhere yet. Each request's context is made from ctx.
func NewEndpoint(ctx context.Context, handler http.HandlerFunc) *Endpoint {
	e := &Endpoint{handler: handler, password: rand.Text(), authority: sync.OnceValues(newAuthority)}
	e.listenOnce = sync.OnceValues(e.listen)
	e.server = &http.Server{
		Handler:     http.HandlerFunc(e.authorize),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ErrorLog:       log.New(io.Discard, "", 0),
		MaxHeaderBytes: 64 << 10,
	}
	return e
}

type connKey struct{}

// A privateConn is known to come from the sandbox.
type privateConn struct {
	net.Conn
	// target is set on a connection that was made with CONNECT.
	target *url.URL
}

// Close ends all its connections.
func (e *Endpoint) Close() { _ = e.server.Close() }

// Redact removes the proxy's password from an installer's output.
func (e *Endpoint) Redact(output string) string { return strings.ReplaceAll(output, e.password, "***") }

// Listen serves on the host's loopback, for sandboxes that have none of their own. The proxy's URL holds a password,
// as other local users can connect too. A client that uses no proxy gives the password as the first folder of its path,
// or as a bearer token.
func (e *Endpoint) Listen() (string, error) { return e.listenOnce() }

func (e *Endpoint) listen() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { _ = e.server.Serve(listener) }()
	return "http://sandpit:" + e.password + "@" + listener.Addr().String(), nil
}

func (e *Endpoint) authorize(w http.ResponseWriter, r *http.Request) {
	same := func(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
	conn, private := r.Context().Value(connKey{}).(*privateConn)
	switch folder, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); {
	case private && conn.target != nil:
		r.URL.Scheme, r.URL.Host = conn.target.Scheme, conn.target.Host
	case same(folder, e.password):
		r.URL.Path, r.URL.RawPath = "/"+rest, ""
	case private, same(r.Header.Get("Authorization"), "Bearer "+e.password):
	case !same(r.Header.Get("Proxy-Authorization"), Basic("sandpit", e.password)):
		w.Header().Set("Proxy-Authenticate", `Basic realm="sandpit"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	e.handler(w, r)
}

// ServeConn serves one connection from a sandbox's own loopback, and closes it.
func (e *Endpoint) ServeConn(conn io.ReadWriteCloser) {
	// The HTTP server needs deadlines, which a pipe has and conn does not.
	near, far := net.Pipe()
	defer conn.Close()
	defer far.Close()
	e.serveConn(&privateConn{Conn: near})
	go func() {
		_, _ = io.Copy(far, conn)
		far.Close()
	}()
	_, _ = io.Copy(conn, far)
}

func (e *Endpoint) serveConn(conn *privateConn) {
	listener := &oneConnListener{conn}
	_ = e.server.Serve(listener)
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

// Accept answers CONNECT by being the other end itself, so that what passes through comes to the handler like any other request.
func (e *Endpoint) Accept(w http.ResponseWriter, r *http.Request, secure bool) error {
	target := &url.URL{Scheme: "http", Host: r.URL.Host}
	var config *tls.Config
	if secure {
		target = &url.URL{Scheme: "https", Host: strings.TrimSuffix(target.Host, ":443")}
		authority, err := e.authority()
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
	e.serveConn(&privateConn{conn, target})
	return nil
}

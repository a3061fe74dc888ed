package registry

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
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
	g.serve(&privateConn{Conn: near})
	go func() {
		_, _ = io.Copy(far, conn)
		far.Close()
	}()
	_, _ = io.Copy(conn, far)
}

func (g *Gateway) serve(conn *privateConn) {
	listener := &single{conn}
	_ = g.server.Serve(listener)
	if listener.conn != nil {
		conn.Close()
	}
}

// single is a listener with one connection.
type single struct{ conn net.Conn }

func (s *single) Accept() (net.Conn, error) {
	conn := s.conn
	if s.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}
func (*single) Close() error   { return nil }
func (*single) Addr() net.Addr { return &net.TCPAddr{} }

// tunnel answers CONNECT by being the other end itself, so that what passes
// through is checked and fetched like any other request. Some installers
// tunnel even plain HTTP.
func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) error {
	target := &url.URL{Scheme: "http", Host: r.URL.Host}
	isIndex := strings.HasSuffix(target.Host, ".sandpit.invalid:80")
	if !isIndex && !Listed(g.importHosts, target) {
		return errRefused
	}
	var config *tls.Config
	if !isIndex {
		target = &url.URL{Scheme: "https", Host: strings.TrimSuffix(target.Host, ":443")}
		authority, err := g.authority()
		if err == nil {
			config, err = authority.impersonate(target.Hostname())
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
	g.serve(&privateConn{conn, target})
	return nil
}

// Certificate is the PEM root that an installer must trust for HTTPS imports.
// Its key never leaves this gateway's memory.
func (g *Gateway) Certificate() ([]byte, error) {
	a, err := g.authority()
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw}), nil
}

type authority struct {
	key  *ecdsa.PrivateKey
	root *x509.Certificate
}

func template(name string) *x509.Certificate {
	// A container engine's clock may be far from the host's.
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(0, 0, 7)}
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	root := template("Sandpit install gateway")
	root.IsCA, root.BasicConstraintsValid, root.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err != nil {
		return nil, err
	}
	root, err = x509.ParseCertificate(der)
	return &authority{key, root}, err
}

func (a *authority) impersonate(host string) (*tls.Config, error) {
	leaf := template(host)
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.key.Public(), a.key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: a.key}}}, err
}

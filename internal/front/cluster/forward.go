package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"time"
)

const (
	callerHeader = "Sandpit-Caller"
	peerTimeout  = 5 * time.Second
)

// mutualTLS presents the one key that every holder of the secret has, and trusts
// no other. A pod that inherits a dead replica's address therefore learns nothing.
func mutualTLS(seed []byte) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(seed)
	template := new(x509.Certificate)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		// The handshake proves that the peer holds its certificate's key. Comparing
		// that key takes the place of names, dates and authorities.
		InsecureSkipVerify: true,
		ClientAuth:         tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the peer does not have this cluster's secret")
			}
			return nil
		},
	}, nil
}

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: peerTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 2 * peerTimeout,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		// Pings tell a long run from a machine that has vanished.
		ForceAttemptHTTP2: true,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: peerTimeout, PingTimeout: 2 * peerTimeout,
			// Each client that stops reading holds this much, and the default is 4 MiB.
			MaxReceiveBufferPerStream: 128 << 10,
		},
	}
}

// TLSConfig is for the listener at the Node's address. It admits only replicas.
func (n *Node) TLSConfig() *tls.Config { return n.tls.Clone() }

// Caller returns the caller on whose behalf a replica forwarded r. It means
// something only for a request that came through TLSConfig.
func Caller(r *http.Request) string {
	caller, _ := url.QueryUnescape(r.Header.Get(callerHeader))
	return caller
}

// Forward passes r to its owner and streams the reply to w. When it returns an
// error, nothing has been written.
func (n *Node) Forward(w http.ResponseWriter, r *http.Request, owner netip.AddrPort, caller string) (err error) {
	proxy := httputil.ReverseProxy{
		Transport: n.transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "https", Host: owner.String()})
			p.Out.Header.Del("Authorization")
			p.Out.Header.Del("Expect")
			p.Out.Header.Set(callerHeader, url.QueryEscape(caller))
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == StatusDeclined {
				return errDeclined
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, r)
	return err
}

// StatusDeclined answers a forwarded request that another replica should serve.
const StatusDeclined = http.StatusMisdirectedRequest

var errDeclined = errors.New("the replica declined the request")

// NotTaken reports whether an error of Forward shows that the other replica has done nothing for the request.
func NotTaken(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, errDeclined)
}

// Ask sends another replica a request with no body, and fails unless the answer is 200.
func (n *Node) Ask(ctx context.Context, replica netip.AddrPort, method, path string) error {
	reply, err := n.Open(ctx, replica, "", method, path, nil)
	if err != nil {
		return err
	}
	reply.Close()
	return nil
}

// Open sends another replica a request on a caller's behalf. It returns the reply's body, and fails unless the answer is 200.
func (n *Node) Open(
	ctx context.Context, replica netip.AddrPort, caller, method, path string, body io.Reader,
) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+replica.String()+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set(callerHeader, url.QueryEscape(caller))
	response, err := n.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, errors.New(response.Status)
	}
	return response.Body, nil
}

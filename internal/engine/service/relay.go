package service

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"
)

const connectTimeout = 20 * time.Second

// transport has no limit on a reply's time, since a model may think for minutes. A request ends with its sandbox.
var transport = &http.Transport{
	Proxy: func(r *http.Request) (*url.URL, error) {
		if r.URL.Scheme != "https" {
			// The host's proxy would read the headers.
			return nil, nil
		}
		return http.ProxyFromEnvironment(r)
	},
	DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
	TLSHandshakeTimeout: connectTimeout,
	ForceAttemptHTTP2:   true,
	DisableCompression:  true,
	IdleConnTimeout:     30 * time.Second,
	MaxIdleConns:        64,

	MaxResponseHeaderBytes: 256 << 10,
}

// rerouting are the starts of the names of headers by which a proxy tells a server of another host, path or client.
var rerouting = []string{
	"forwarded", "x-forwarded", "x-original", "x-rewrite-url", "x-host", "x-http-host-override", "x-real-ip", "x-envoy-",
	"x-script-name", "script-name", "x-middleware-", "proxy", "http2-settings",
}

// The transport's own errors may quote the service's reply, or name the host's name server.
var (
	errUpgraded = errors.New("it switched protocols")
	errRedirect = errors.New("it redirected to a URL that is malformed or repeats its secret query")
)

// relay sends the program's request to target, and streams the reply. own is the program's NAME_URL.
func (s *service) relay(w http.ResponseWriter, r *http.Request, target *url.URL, own string) {
	proxy := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		// This comes after the headers that Connection names have gone.
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host, p.Out.Trailer = target, "", nil
			s.setHeaders(p.Out.Header)
			// A server that leaves a body unread takes it for the start of the
			// next request on an HTTP/1 connection, which then supplies the secrets.
			p.Out.Close = !s.multiplexed.Load()
		},
		ModifyResponse: func(reply *http.Response) error {
			if s.multiplexed.Store(reply.ProtoMajor > 1); reply.StatusCode == http.StatusSwitchingProtocols {
				return errUpgraded
			}
			return s.rewriteURLs(reply.Header, func(reference string) (string, bool) {
				return s.forProgram(reference, target, own)
			})
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, "the service %s failed: %s", s.name, explain(err))
		},
	}
	proxy.ServeHTTP(w, r)
}

func (s *service) setHeaders(header http.Header) {
	replaced := []string{"connection", "upgrade"}
	for name := range s.headers {
		replaced = append(replaced, plainName(name))
	}
	for name := range header {
		plain := plainName(name)
		starts := func(prefix string) bool { return strings.HasPrefix(plain, prefix) }
		if slices.Contains(replaced, plain) || slices.ContainsFunc(rerouting, starts) {
			delete(header, name)
		}
	}
	for name, values := range s.headers {
		header.Set(name, values[0])
	}
}

// rewriteURLs changes the headers that tell a client where to go next.
func (s *service) rewriteURLs(header http.Header, rewrite func(string) (string, bool)) error {
	for _, name := range []string{"Location", "Content-Location"} {
		for i, reference := range header[name] {
			var ok bool
			if header[name][i], ok = rewrite(reference); !ok {
				return errRedirect
			}
		}
	}
	// Link: <URL>; rel="next", <URL>; rel="last"
	for i, links := range header["Link"] {
		parts := strings.Split(links, "<")
		for j, part := range parts[1:] {
			if reference, rest, closed := strings.Cut(part, ">"); closed {
				rewritten, ok := rewrite(reference)
				if !ok {
					rewritten = "about:invalid"
				}
				parts[j+1] = rewritten + ">" + rest
			}
		}
		header["Link"][i] = strings.Join(parts, "<")
	}
	return nil
}

func explain(err error) string {
	failure, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errUpgraded), errors.Is(err, errRedirect):
		return err.Error()
	case errors.As(err, new(*net.DNSError)):
		return "its name does not resolve"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the host does not trust its certificate"
	case failure != nil && failure.Op == "proxyconnect":
		return "the host's HTTPS_PROXY cannot be reached"
	case failure != nil && failure.Op == "dial":
		return "it cannot be reached: " + failure.Err.Error()
	}
	return "it gave no valid HTTP reply"
}

// Package gateway is the installers' only way to the network.
//
// An installer runs in a sandbox with no settings of the user's. It is told that
// its index is at a fixed, unresolvable address and that it must use a proxy. The
// Gateway is that proxy: it runs on the host, asks the user's real indexes with
// the user's credentials, proxy and certificates, and refuses every other
// address. So no secret or mirror's name enters a sandbox or the cache, a git or
// URL dependency cannot be fetched at any depth, and the host itself sees whether
// an index lacks a package or is out of order.
//
//	installer -> Gateway -> an ecosystem's Server -> Client -> the user's index
//
// The gateway knows no index's protocol: an ecosystem gives it a Route to a Server.
// The package also has what all ecosystems' Settings share, and a Host to read them from.
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A Gateway serves one install.
type Gateway struct {
	routes     []route
	authority  func() (*authority, error)
	listenOnce func() (string, error)
	abort      context.CancelCauseFunc
	server     *http.Server
	password   string

	mu      sync.Mutex
	clients []*Client
	refused []string
	denial  error
}

// Open makes a gateway that serves the routes and refuses everything else. The context
// that it returns ends, with a *Fault as its cause, as soon as an index proves to
// be out of order, so that nobody waits for an installer's own retries.
func Open(ctx context.Context, routes ...Route) (*Gateway, context.Context) {
	ctx, abort := context.WithCancelCause(ctx)
	g := &Gateway{abort: abort, password: rand.Text(), authority: sync.OnceValues(newAuthority)}
	for _, r := range routes {
		g.routes = append(g.routes, route{r, sync.OnceValues(func() (Server, error) { return g.newServer(r) })})
	}
	g.listenOnce = sync.OnceValues(g.listen)
	g.server = &http.Server{
		Handler:     http.HandlerFunc(g.handle),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	return g, ctx
}

type connKey struct{}

// Close ends the gateway's context and all its connections.
func (g *Gateway) Close() {
	g.abort(nil)
	_ = g.server.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.clients {
		c.close()
	}
}

// Abort ends the gateway's context with err as its cause.
func (g *Gateway) Abort(err error) { g.abort(err) }

// Redact removes the proxy's password from an installer's output.
func (g *Gateway) Redact(output string) string { return strings.ReplaceAll(output, g.password, "***") }

// Refused lists the hosts that an installer tried to reach and could not.
func (g *Gateway) Refused() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refused)
}

// Denial is the last request that an index turned down or broke off, if any. The installer may have done without it.
func (g *Gateway) Denial() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.denial
}

// Withheld says why one of the packages that an installer's output names has fewer versions than its index lists.
func (g *Gateway) Withheld(output string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \n'\"`=<>~!^[(,:", r) }
	for _, word := range strings.FieldsFunc(output, isSeparator) {
		name := strings.TrimRight(word, ".")
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		for _, c := range g.clients {
			if reason, ok := c.withheld.Load(name); ok {
				return reason.(string)
			}
		}
	}
	return ""
}

// Listen serves on the host's loopback, for tiers whose sandboxes have none of
// their own. The proxy's URL holds a password, as other local users can connect too.
func (g *Gateway) Listen() (string, error) { return g.listenOnce() }

func (g *Gateway) listen() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { _ = g.server.Serve(listener) }()
	return "http://sandpit:" + g.password + "@" + listener.Addr().String(), nil
}

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	conn, private := r.Context().Value(connKey{}).(*privateConn)
	given, want := r.Header.Get("Proxy-Authorization"), Basic("sandpit", g.password)
	if !private && subtle.ConstantTimeCompare([]byte(given), []byte(want)) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="sandpit"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if private && conn.target != nil {
		r.URL.Scheme, r.URL.Host = conn.target.Scheme, conn.target.Host
	}
	err := g.dispatch(w, r)
	var fault *Fault
	switch {
	case err == nil:
	case errors.Is(err, ErrNotFound):
		http.NotFound(w, r)
	case errors.Is(err, errRefused):
		g.mu.Lock()
		if !slices.Contains(g.refused, r.URL.Hostname()) {
			g.refused = append(g.refused, r.URL.Hostname())
		}
		g.mu.Unlock()
		http.Error(w, err.Error(), http.StatusForbidden)
	case errors.As(err, &fault) && errors.Is(err, ErrCut):
		if r.Context().Err() == nil {
			g.note(fault)
		}
		// The installer may try again, but must not take half a file for the whole.
		panic(http.ErrAbortHandler)
	case errors.As(err, &fault) && fault.Denied():
		g.note(fault)
		w.WriteHeader(fault.Status)
	default:
		if r.Context().Err() == nil {
			g.abort(err)
		}
		w.WriteHeader(http.StatusBadGateway)
	}
}

func (g *Gateway) note(fault *Fault) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A broken download may explain a later failure, whatever was turned down since.
	if g.denial == nil || IsFinal(g.denial) || !fault.Denied() {
		g.denial = fault
	}
}

// Package registry is the installers' only way to the network.
//
// An installer runs in a sandbox with no settings of the user's. It is told that
// its index is at a fixed, unresolvable address and that it must use a proxy. The
// Gateway is that proxy: it runs on the host, asks the user's real indexes with
// the user's credentials, proxy and certificates, and refuses every other
// address. So no secret or mirror's name enters a sandbox or the cache, a git or
// URL dependency cannot be fetched at any depth, and the host itself sees whether
// an index lacks a package or is out of order.
package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// The indexes' addresses, as installers know them.
const (
	PyPIAddress   = "http://pypi.sandpit.invalid/simple/"
	NPMAddress    = "http://npm.sandpit.invalid/"
	JSRAddress    = "http://jsr.sandpit.invalid/"
	GoAddress     = "http://go.sandpit.invalid/"
	CratesAddress = "http://crates.sandpit.invalid/"
)

// A Gateway serves one install.
type Gateway struct {
	PyPI   func() (*PyPI, error)
	NPM    func() (*NPM, error)
	Deno   func() (*Deno, error)
	Go     func() (*Go, error)
	Crates func() (*Crates, error)

	importHosts []string
	authority   func() (*authority, error)
	listenOnce  func() (string, error)
	abort       context.CancelCauseFunc
	server      *http.Server
	password    string

	mu      sync.Mutex
	clients []*client
	refused []string
	denial  error
}

// Options say what one install needs beyond the settings.
type Options struct {
	// ImportHosts may be fetched from too (see Listed).
	ImportHosts []string
	// Pins are the exact versions and hashes that are wanted of Python projects.
	Pins map[string]Pin
}

// Open makes a gateway to the indexes of s, which is nil for none. The context
// that it returns ends, with a *Fault as its cause, as soon as an index proves to
// be out of order, so that nobody waits for an installer's own retries.
func Open(ctx context.Context, s *Settings, options Options) (*Gateway, context.Context) {
	ctx, abort := context.WithCancelCause(ctx)
	g := &Gateway{importHosts: options.ImportHosts, abort: abort, password: rand.Text(), authority: sync.OnceValues(newAuthority)}
	s = cmp.Or(s, &Settings{})
	is := func(ecosystem string) bool { return s.ecosystem == ecosystem }
	g.PyPI = lazy(g, is(ForPython), s.main, func(c *client) *PyPI { return &PyPI{client: c, pins: options.Pins} })
	g.NPM = lazy(g, is(ForNPM) || is(ForDeno), s.main, func(c *client) *NPM { return &NPM{client: c, dated: is(ForDeno)} })
	g.Deno = lazy(g, is(ForDeno), s.jsr, func(c *client) *Deno { return &Deno{client: c} })
	g.Crates = lazy(g, is(ForCargo), s.main, func(c *client) *Crates { return &Crates{client: c} })
	g.Go = lazy(g, is(ForGo), s.main, func(c *client) *Go { return &Go{client: c, Env: c.goEnv, note: g.note} })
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

func lazy[T any](g *Gateway, served bool, s settings, build func(*client) *T) func() (*T, error) {
	return sync.OnceValues(func() (*T, error) {
		if !served {
			return nil, errRefused
		}
		c, err := newClient(s)
		if err != nil {
			return nil, err
		}
		g.mu.Lock()
		g.clients = append(g.clients, c)
		g.mu.Unlock()
		return build(c), nil
	})
}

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
	if !private && subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(basic("sandpit", g.password))) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="sandpit"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if private && conn.target != nil {
		r.URL.Scheme, r.URL.Host = conn.target.Scheme, conn.target.Host
	}
	err := g.route(w, r)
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
	case errors.As(err, &fault) && errors.Is(err, errCut):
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
	if g.denial == nil || Final(g.denial) || !fault.Denied() {
		g.denial = fault
	}
}

var errRefused = errors.New("only the configured package indexes can be reached")

func (g *Gateway) route(w http.ResponseWriter, r *http.Request) error {
	if r.Method == http.MethodConnect {
		return g.tunnel(w, r)
	}
	name, isIndex := strings.CutSuffix(r.URL.Hostname(), ".sandpit.invalid")
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead, !strings.HasPrefix(r.URL.Path, "/"),
		slices.Contains(strings.Split(strings.ReplaceAll(r.URL.Path, `\`, "/"), "/"), ".."):
	case isIndex && strings.Contains(r.URL.Path, "%"):
		// It would be decoded again on its way to the index, and could then climb out of it.
	case !isIndex && Listed(g.importHosts, r.URL):
		return dispatch(g.Deno, (*Deno).serveModule, w, r)
	case !isIndex:
	case name == "pypi":
		return dispatch(g.PyPI, (*PyPI).serve, w, r)
	case name == "npm":
		return dispatch(g.NPM, (*NPM).serve, w, r)
	case name == "jsr":
		return dispatch(g.Deno, (*Deno).serve, w, r)
	case name == "go":
		return dispatch(g.Go, (*Go).serve, w, r)
	case name == "crates":
		return dispatch(g.Crates, (*Crates).serve, w, r)
	}
	return errRefused
}

func dispatch[T any](open func() (*T, error), serve func(*T, http.ResponseWriter, *http.Request) error, w http.ResponseWriter, r *http.Request) error {
	index, err := open()
	if err != nil {
		return err
	}
	return serve(index, w, r)
}

// reply sends JSON. An installer that has hung up is no fault of the index.
func reply(w http.ResponseWriter, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, _ = w.Write(data)
	}
	return err
}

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
// A running program's package managers reach a Mirror in its place, through an Endpoint of their own (packages/run.go).
//
// The gateway knows no index's protocol: an ecosystem gives it a Route to a Server.
// The package also has what all ecosystems' Settings share, and a Host to read them from.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A Gateway serves one install.
type Gateway struct {
	*Endpoint
	routes []route
	abort  context.CancelCauseFunc

	mu sync.Mutex
	// clients are by their routes' Kind.
	clients map[string]*Client
	refused []string
	denial  error
}

// Open makes a gateway that serves the routes and refuses everything else. The context
// that it returns ends, with a *Fault as its cause, as soon as an index proves to
// be out of order, so that nobody waits for an installer's own retries.
func Open(ctx context.Context, routes ...Route) (*Gateway, context.Context) {
	ctx, abort := context.WithCancelCause(ctx)
	g := &Gateway{abort: abort, clients: map[string]*Client{}}
	for _, r := range routes {
		g.routes = append(g.routes, route{r, sync.OnceValues(func() (Server, error) { return g.newServer(r) })})
	}
	g.Endpoint = NewEndpoint(ctx, g.handle)
	return g, ctx
}

// Close ends the gateway's context and all its connections.
func (g *Gateway) Close() {
	g.abort(nil)
	g.Endpoint.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.clients {
		c.close()
	}
}

// Abort ends the gateway's context with err as its cause.
func (g *Gateway) Abort(err error) { g.abort(err) }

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

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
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

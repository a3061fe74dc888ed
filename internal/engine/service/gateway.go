package service

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A Gateway is the sandbox.Services of one sandbox. It serves nothing until Open, so one that waits in the pool holds no secret.
type Gateway struct {
	variables []string
	// password starts each path, since others may be able to reach the port.
	password string
	asked    func(service, host string) bool
	open     atomic.Pointer[Set]
}

// NewGateway returns one for a sandbox whose programs get the variables of set.
// asked hears of each request that is about to be sent on, and is false once the run is over.
func NewGateway(set Set, asked func(service, host string) bool) *Gateway {
	return &Gateway{variables: set.Variables(), password: rand.Text(), asked: asked}
}

// Open serves set from now on. It may be called on nil.
func (g *Gateway) Open(set Set) {
	if g != nil {
		g.open.Store(&set)
	}
}

// Env gives NAME_URL for each service.
func (g *Gateway) Env(port int) (env []string) {
	for _, variable := range g.variables {
		env = append(env, fmt.Sprintf("%s=http://127.0.0.1:%d%s", variable, port, g.prefix(variable)))
	}
	return env
}

func (g *Gateway) prefix(variable string) string {
	return "/" + g.password + "/" + strings.ToLower(strings.TrimSuffix(variable, "_URL"))
}

// Serve handles one connection, and closes it.
func (g *Gateway) Serve(ctx context.Context, conn io.ReadWriteCloser) {
	endpoint := gateway.NewEndpoint(ctx, g.handle)
	defer context.AfterFunc(ctx, endpoint.Close)()
	endpoint.ServeConn(conn)
}

// methods leaves out CONNECT, TRACE with its echo of the headers, and WebDAV's, which name a second path in a header.
var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"}

// inFlight bounds the requests of all sandboxes together.
var inFlight = make(chan struct{}, 2048)

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	// r.URL has been decoded once already, and an absolute target has a host of the program's choosing.
	path, query, _ := strings.Cut(r.RequestURI, "?")
	s, prefix := g.find(path)
	if s == nil {
		refuse(w, http.StatusNotFound, "no service is at this address; start with the value of its NAME_URL, and then a slash")
		return
	}
	target, ok := s.target(path[len(prefix):], query)
	switch {
	case !ok:
		refuse(w, http.StatusBadRequest, "this path could lead out of the service %s: "+
			"it has a dot segment, a backslash, a control character or a bad escape", s.name)
		return
	case !slices.Contains(methods, r.Method) || slices.ContainsFunc(overrides(r.Header), isNoMethod):
		w.Header().Set("Allow", strings.Join(methods, ", "))
		refuse(w, http.StatusMethodNotAllowed, "a service takes only %s", strings.Join(methods, ", "))
		return
	case !slices.Contains([]string{"", "h2c"}, r.Header.Get("Upgrade")):
		// Java's client offers h2c unasked, and does without.
		refuse(w, http.StatusNotImplemented, "a service takes no Upgrade, and so no WebSocket")
		return
	}
	select {
	case inFlight <- struct{}{}:
		defer func() { <-inFlight }()
	default:
		refuse(w, http.StatusServiceUnavailable, "too many requests to services are open")
		return
	}
	if !g.asked(s.name, hostPort(s.url)) {
		refuse(w, http.StatusServiceUnavailable, "the run has ended")
		return
	}
	s.relay(w, r, target, "http://"+r.Host+prefix)
}

// find returns the service whose prefix path has, or nil.
func (g *Gateway) find(path string) (*service, string) {
	set := g.open.Load()
	parts := strings.SplitN(path, "/", 4)
	if set == nil || len(parts) < 3 || parts[0] != "" || subtle.ConstantTimeCompare([]byte(parts[1]), []byte(g.password)) != 1 {
		return nil, ""
	}
	return (*set)[Variable(parts[2])], strings.Join(parts[:3], "/")
}

// overrides lists the methods that a server may take in place of the request's.
func overrides(header http.Header) (asked []string) {
	for name, values := range header {
		if slices.Contains([]string{"x-http-method-override", "x-http-method", "x-method-override"}, plainName(name)) {
			asked = append(asked, values...)
		}
	}
	return asked
}

func isNoMethod(name string) bool { return !slices.Contains(methods, strings.ToUpper(name)) }

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	http.Error(w, "Sandpit: "+fmt.Sprintf(format, args...), status)
}

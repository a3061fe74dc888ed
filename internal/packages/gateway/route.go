package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Domain ends the host names that installers are given for their indexes. No resolver knows it.
const Domain = ".sandpit.invalid"

// A Route leads an installer's requests for one kind of package to a Server.
type Route struct {
	// Kind names that kind, for Gateway.Server.
	Kind string
	// Host is the index's name to the installer, and ends in Domain.
	Host string
	// RealHosts, in place of Host, are fetched from under their own names (see Listed).
	RealHosts []string
	// Settings make the Client that New is given. Both happen when the route is first used.
	Settings *Settings
	New      func(*Client) Server
}

// A Server speaks one kind of index's protocol.
type Server interface {
	// Serve answers an installer's GET or HEAD, whose path cannot climb. The gateway answers for its error.
	Serve(w http.ResponseWriter, r *http.Request) error
	// Has gives ErrNotFound unless the package exists.
	Has(ctx context.Context, name string) error
	// Published gives when it first came out, or zero if the index does not say.
	// Any time before since is as good as another.
	Published(ctx context.Context, name string, since time.Time) (time.Time, error)
}

type route struct {
	Route
	server func() (Server, error)
}

var errRefused = errors.New("only the configured package indexes can be reached")

// Server gives the server for a kind of package, so that the host can ask what the installer will be told.
func (g *Gateway) Server(kind string) (Server, error) {
	return g.find(func(r route) bool { return r.Kind == kind })
}

func (g *Gateway) find(matches func(route) bool) (Server, error) {
	if at := slices.IndexFunc(g.routes, matches); at >= 0 {
		return g.routes[at].server()
	}
	return nil, errRefused
}

func (g *Gateway) newServer(r Route) (Server, error) {
	c, err := NewClient(*r.Settings)
	if err != nil {
		return nil, err
	}
	c.note = g.note
	g.mu.Lock()
	g.clients[r.Kind] = c
	g.mu.Unlock()
	return r.New(c), nil
}

// dispatch hands a request to its route's server, or refuses it.
func (g *Gateway) dispatch(w http.ResponseWriter, r *http.Request) error {
	if r.Method == http.MethodConnect {
		// Some installers tunnel even plain HTTP.
		plain := strings.HasSuffix(r.URL.Host, Domain+":80")
		if !plain && !slices.ContainsFunc(g.routes, func(to route) bool { return Listed(to.RealHosts, r.URL) }) {
			return errRefused
		}
		return g.Accept(w, r, !plain)
	}
	if !OnlyReads(r) {
		return errRefused
	}
	matches := func(to route) bool { return Listed(to.RealHosts, r.URL) }
	if host := r.URL.Hostname(); strings.HasSuffix(host, Domain) {
		if strings.Contains(r.URL.Path, "%") {
			// It would be decoded again on its way to the index, and could then climb out of it.
			return errRefused
		}
		matches = func(to route) bool { return to.Host == host }
	}
	server, err := g.find(matches)
	if err != nil {
		return err
	}
	return server.Serve(w, r)
}

// OnlyReads says that a request is a GET or a HEAD whose path cannot climb.
func OnlyReads(r *http.Request) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	climbs := slices.Contains(strings.Split(strings.ReplaceAll(r.URL.Path, `\`, "/"), "/"), "..")
	return reads && !climbs && strings.HasPrefix(r.URL.Path, "/")
}

// Client gives the client of the server for a kind of package, once that has been made.
func (g *Gateway) Client(kind string) *Client {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.clients[kind]
}

// Listed says whether hosts, each HOST[:PORT] or *.DOMAIN[:PORT], include u's.
// Without a port, an entry means that of HTTPS.
func Listed(hosts []string, u *url.URL) bool {
	port := u.Port()
	if port == "" {
		port = map[string]string{"https": "443", "http": "80"}[u.Scheme]
	}
	address := strings.ToLower(net.JoinHostPort(u.Hostname(), port))
	return slices.ContainsFunc(hosts, func(entry string) bool {
		if _, _, err := net.SplitHostPort(entry); err != nil {
			entry += ":443"
		}
		entry = strings.ToLower(entry)
		return entry == address || strings.HasPrefix(entry, "*.") && strings.HasSuffix(address, entry[1:])
	})
}

package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A RunGateway lets the package managers in a program's sandbox read the user's indexes (safety rule 14).
//
//	pip, npm, ...  ->  RunGateway  ->  Visit  ->  an ecosystem's gateway.Mirror  ->  the user's index
//	                   run.go          run_visit.go, with run_allow.go, run_cache.go and run_report.go
//
// It lives as long as its sandbox, and refuses everything unless a call has begun a Visit.
type RunGateway struct {
	m *Manager
	// ctx ends with the sandbox.
	ctx      context.Context
	endpoint *gateway.Endpoint
	// address is the endpoint's as the sandbox has it, with a final slash.
	address string
	site    RunSite
	visit   atomic.Pointer[Visit]
	// exports are those of the ecosystems that are Exporters.
	exports []string
}

// A RunSite describes the sandbox that a RunGateway serves.
type RunSite struct {
	Box *sandbox.Box
	// OwnLoopback is false where it has the host's.
	OwnLoopback bool
	// Proxy serves a CONNECT to a host that is no index, and closes the connection. It is nil where there is no other network.
	Proxy func(io.ReadWriteCloser)
	// Online says that it can reach any public host. It then has other ways out for data,
	// so the gateway stays open between calls.
	Online bool
	// Prefix is that of an Access.
	Prefix string
	// Toolchain gives the host's for a language, whose folder may hold settings. It is empty in a container.
	Toolchain func(language string) *toolchain.Toolchain
}

// OpenRunGateway gives a sandbox a gateway, and returns the files for its home folder that send package managers there.
func (m *Manager) OpenRunGateway(ctx context.Context, site RunSite) (*RunGateway, []sandbox.File, error) {
	life, end := context.WithCancel(context.Background())
	g := &RunGateway{m: m, site: site, ctx: life}
	g.endpoint = gateway.NewEndpoint(life, g.handle)
	go func() {
		<-site.Box.Done()
		end()
		g.endpoint.Close()
	}()
	proxy, err := g.listen(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the package gateway: %w", err)
	}
	var files []sandbox.File
	for _, e := range m.mirrored() {
		// A Visit reports the error, if the program turns out to need this ecosystem.
		tc := site.Toolchain(e.Language())
		q, _ := m.operatorsQuery(e, tc.Root)
		access := Access{
			Index: g.address + e.Name() + "/", Proxy: proxy, Offline: site.Proxy == nil,
			Home: site.Box.Dirs.Home, Prefix: site.Prefix, Toolchain: tc,
		}
		files = append(files, e.Configure(q.Settings, access)...)
		if exporter, ok := e.(Exporter); ok {
			g.exports = append(g.exports, exporter.Exports(access)...)
		}
	}
	return g, files, nil
}

// Exports gives the variables for a shell, as NAME=VALUE. It may be called on nil.
func (v *Visit) Exports() []string {
	if v == nil {
		return nil
	}
	return v.g.exports
}

func (g *RunGateway) listen(ctx context.Context) (proxy string, err error) {
	if g.site.OwnLoopback {
		port, err := g.site.Box.Serve(ctx, g.endpoint.ServeConn)
		proxy = fmt.Sprintf("http://127.0.0.1:%d", port)
		g.address = proxy + "/"
		return proxy, err
	}
	if proxy, err = g.endpoint.Listen(); err != nil {
		return "", err
	}
	u, err := url.Parse(proxy)
	if err != nil {
		return "", err
	}
	password, _ := u.User.Password()
	g.address = "http://" + u.Host + "/" + password + "/"
	return proxy, nil
}

func (m *Manager) mirrored() (all []Mirrored) {
	for _, e := range m.options.Ecosystems {
		if mirrored, ok := e.(Mirrored); ok {
			all = append(all, mirrored)
		}
	}
	return all
}

// operatorsQuery has an ecosystem's settings and no specs. The project's own settings are for its package manager to apply.
func (m *Manager) operatorsQuery(e Ecosystem, root string) (Query, error) {
	q := Query{ecosystem: e}
	settings, key, err := m.settings.Read(e, root)
	if err != nil {
		return q, HostFailure("nothing is installed while this host's package settings are in error: %v", err)
	}
	q.Settings, q.OperatorSettings, q.settingsKey, q.operatorKey = settings, settings, key, key
	return q, nil
}

func (g *RunGateway) handle(w http.ResponseWriter, r *http.Request) {
	e, base, path := g.route(r.URL)
	visit := g.visit.Load()
	var err error
	switch connects := r.Method == http.MethodConnect; {
	case connects && e == nil && g.site.Proxy != nil:
		err = g.passOn(w, r)
	case visit == nil:
		err = gateway.Refuse("the package indexes are open only while Bash runs, or code that names a package manager")
	case e == nil:
		err = visit.refuse("%.100s is not among the configured package indexes, and git and URL dependencies are refused",
			cmp.Or(r.URL.Hostname(), r.URL.Path))
	case connects:
		err = g.endpoint.Accept(w, r, true)
	case !gateway.OnlyReads(r):
		err = visit.refuse("the package indexes are read-only here, so a %.10s request was not sent on", r.Method)
	default:
		err = visit.serve(w, r, e, base, path)
	}
	switch {
	case err == nil:
	case errors.Is(err, gateway.ErrNotFound):
		http.NotFound(w, r)
	default:
		// The host has already tried again where that can help, and package managers wait long before they do so after a 5xx.
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_ = gateway.Reply(w, map[string]string{"error": "Sandpit: " + err.Error()})
	}
}

// route finds the ecosystem of a URL, and splits that into the index's address and the path beneath it.
func (g *RunGateway) route(u *url.URL) (e Mirrored, base, path string) {
	path = strings.TrimPrefix(u.Path, "/")
	name, rest, _ := strings.Cut(path, "/")
	own := u.Host == "" || strings.HasPrefix(g.address, "http://"+u.Host+"/")
	for _, e := range g.m.mirrored() {
		if reader, ok := e.(RootReader); ok && own && reader.ReadsAtRoot(path) {
			return e, g.address + e.Name() + "/", path
		}
	}
	for _, e := range g.m.mirrored() {
		if own && e.Name() == name {
			return e, g.address + name + "/", rest
		} else if host := strings.TrimSuffix(u.Host, ":443"); slices.Contains(e.PublicHosts(), host) {
			return e, "https://" + host + "/", path
		}
	}
	return nil, "", ""
}

// passOn hands a CONNECT to the sandbox's other network, since a tool that is given a proxy uses it for every host.
func (g *RunGateway) passOn(w http.ResponseWriter, r *http.Request) error {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	head := strings.NewReader("CONNECT " + r.URL.Host + " HTTP/1.1\r\n\r\n")
	g.site.Proxy(struct {
		io.Reader
		io.WriteCloser
	}{io.MultiReader(head, buffered), conn})
	return nil
}

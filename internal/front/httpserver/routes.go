package httpserver

import (
	_ "embed"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/cluster"
)

//go:embed openapi.json
var openAPI []byte

// A route is an operation on the Runner, which only an admitted caller reaches.
type route struct {
	method, path string
	// ids returns the sessions and runs that a request is about.
	ids   func(r *http.Request, body []byte) []string
	serve func(w http.ResponseWriter, r *http.Request, in admitted)
	// streams leaves the body for serve to read, as an uploadBody.
	streams bool
	// api is set for a route of another service's. Only such a route can be public, and so need no admission.
	api    *api.API
	public bool
	// claims is set for an adapter's route that shares its pattern. Only withClaimed serves it.
	claims func(*http.Request) bool
}

func (s *Server) routes() []route {
	routes := []route{{method: http.MethodPost, path: mcpPath, ids: idsInMCP, serve: s.mcpHandler()}}
	if s.options.MCPOnly {
		return routes
	}
	unshared := slices.DeleteFunc(s.adapterRoutes(), func(r route) bool { return r.claims != nil })
	return slices.Concat(routes, unshared, []route{
		{method: http.MethodPost, path: runPath, ids: idsInRun, serve: s.run},
		{method: http.MethodPost, path: testPath, serve: s.test},
		{method: http.MethodDelete, path: byKeyPath, ids: idsInQuery, serve: s.stopByKey},
		{method: http.MethodGet, path: runsPath, ids: idsInPath, serve: s.waitRun},
		{method: http.MethodDelete, path: runsPath, ids: idsInPath, serve: s.waitRun},
		{method: http.MethodGet, path: "/v1/sessions", serve: s.listSessions},
		{method: http.MethodGet, path: "/v1/files/{id}", ids: idsInPath, serve: s.readFile},
		{method: http.MethodDelete, path: "/v1/sessions/{id}", ids: idsInPath, serve: s.closeSession},
		{method: http.MethodPost, path: uploadsPath, serve: s.upload, streams: true},
		{method: http.MethodDelete, path: uploadsPath + "/{id}", ids: idsInPath, serve: s.deleteUpload},
		{method: http.MethodGet, path: "/v1/languages", serve: s.languages},
	})
}

// publicRoutes is what clients reach.
func (s *Server) publicRoutes() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	handle := func(method, path string, service *api.API, handler http.HandlerFunc) {
		mux.HandleFunc(method+" "+path, speaking(service, handler))
		if methods[path] = append(methods[path], method); len(methods[path]) > 1 || service != nil {
			return
		}
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(methods[path], ", "))
			refuse(w, r, http.StatusMethodNotAllowed, "use "+strings.Join(methods[path], " or ")+" on "+path)
		})
	}
	for _, route := range s.routes() {
		serve := s.audited(route, s.guarded(route))
		if route.public {
			serve = func(w http.ResponseWriter, r *http.Request) { route.serve(w, r, admitted{}) }
		}
		handle(route.method, route.path, route.api, serve)
	}
	handle(http.MethodGet, "/healthz", nil, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	handle(http.MethodGet, "/readyz", nil, s.ready)
	if metrics := s.metrics.handler().ServeHTTP; s.options.PrivateMetrics {
		serve := func(w http.ResponseWriter, r *http.Request, _ admitted) { metrics(w, r) }
		handle(http.MethodGet, "/metrics", nil, s.guarded(route{serve: serve}))
	} else {
		handle(http.MethodGet, "/metrics", nil, metrics)
	}
	notFound := "no such route; MCP is at /mcp"
	if !s.options.MCPOnly {
		notFound += ", and /openapi.json describes the rest"
		handle(http.MethodGet, "/openapi.json", nil, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(openAPI)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusNotFound, notFound)
	})
	return s.withClaimed(mux)
}

// guarded admits a client that may call.
func (s *Server) guarded(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.checkBrowser(r); err != nil {
			refuse(w, r, http.StatusForbidden, err.Error())
		} else if caller, err := s.authenticate(r); err != nil {
			challenge(w, r, err)
		} else {
			s.admit(w, r, route, caller, true)
		}
	}
}

func challenge(w http.ResponseWriter, r *http.Request, err error) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="sandpit"`)
	refuse(w, r, http.StatusUnauthorized, err.Error())
}

// peerRoutes is what other replicas reach. They have checked the client, and
// nothing is forwarded from here, so no call makes more than one hop.
func (s *Server) peerRoutes() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.routes() {
		if route.public {
			continue
		}
		admit := func(w http.ResponseWriter, r *http.Request) { s.admit(w, r, route, cluster.Caller(r), false) }
		mux.HandleFunc(route.method+" "+route.path, speaking(route.api, s.audited(route, admit)))
	}
	s.addCancellationRoutes(mux)
	s.addUploadRoutes(mux)
	return mux
}

package httpserver

import (
	_ "embed"
	"io"
	"net/http"
	"strings"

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
}

func (s *Server) routes() []route {
	routes := []route{{http.MethodPost, mcpPath, idsInMCP, s.mcpHandler()}}
	if s.options.MCPOnly {
		return routes
	}
	return append(routes,
		route{http.MethodPost, runPath, idsInRun, s.run},
		route{http.MethodPost, testPath, nil, s.test},
		route{http.MethodGet, runsPath, idsInPath, s.waitRun},
		route{http.MethodDelete, runsPath, idsInPath, s.waitRun},
		route{http.MethodGet, "/v1/sessions", nil, s.listSessions},
		route{http.MethodGet, "/v1/files/{id}", idsInPath, s.readFile},
		route{http.MethodDelete, "/v1/sessions/{id}", idsInPath, s.closeSession},
		route{http.MethodPost, uploadsPath, nil, s.upload},
		route{http.MethodDelete, uploadsPath + "/{id}", idsInPath, s.deleteUpload},
		route{http.MethodGet, "/v1/languages", nil, s.languages},
	)
}

// publicRoutes is what clients reach.
func (s *Server) publicRoutes() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	handle := func(method, path string, handler http.HandlerFunc) {
		mux.HandleFunc(method+" "+path, handler)
		if methods[path] = append(methods[path], method); len(methods[path]) > 1 {
			return
		}
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(methods[path], ", "))
			refuse(w, r, http.StatusMethodNotAllowed, "use "+strings.Join(methods[path], " or ")+" on "+path)
		})
	}
	for _, route := range s.routes() {
		handle(route.method, route.path, s.audited(route, func(w http.ResponseWriter, r *http.Request) {
			if err := s.checkBrowser(r); err != nil {
				refuse(w, r, http.StatusForbidden, err.Error())
			} else if caller, err := s.authenticate(r); err != nil {
				challenge(w, r, err)
			} else {
				s.admit(w, r, route, caller, true)
			}
		}))
	}
	handle(http.MethodGet, "/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	handle(http.MethodGet, "/readyz", s.ready)
	handle(http.MethodGet, "/metrics", s.metrics.handler().ServeHTTP)
	notFound := "no such route; MCP is at /mcp"
	if !s.options.MCPOnly {
		notFound += ", and /openapi.json describes the rest"
		handle(http.MethodGet, "/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(openAPI)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusNotFound, notFound)
	})
	return mux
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
		mux.HandleFunc(route.method+" "+route.path, s.audited(route, func(w http.ResponseWriter, r *http.Request) {
			s.admit(w, r, route, cluster.Caller(r), false)
		}))
	}
	s.addCancellationRoutes(mux)
	s.addUploadRoutes(mux)
	return mux
}

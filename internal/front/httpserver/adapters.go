package httpserver

import (
	"context"
	"io"
	"net/http"

	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/uploads"
)

// adapterRoutes are the routes of other services' APIs.
func (s *Server) adapterRoutes() (routes []route) {
	for _, service := range s.options.APIs {
		for _, given := range service.Routes {
			routes = append(routes, route{
				method: given.Method, path: given.Path, ids: given.IDs, streams: given.Streams, public: given.Public,
				claims: given.Claims, api: service,
				serve: func(w http.ResponseWriter, r *http.Request, in admitted) {
					var call api.Call
					if !given.Public {
						call = s.callFor(w, r, in)
					}
					given.Serve(w, r, call)
				},
			})
		}
	}
	return routes
}

// withClaimed serves the requests that an adapter claims, and leaves the rest to next.
func (s *Server) withClaimed(next http.Handler) http.Handler {
	for _, route := range s.adapterRoutes() {
		if route.claims == nil {
			continue
		}
		claimed, others := http.NewServeMux(), next
		claimed.HandleFunc(route.method+" "+route.path, speaking(route.api, s.audited(route, s.guarded(route))))
		next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, pattern := claimed.Handler(r); pattern != "" && route.claims(r) {
				claimed.ServeHTTP(w, r)
			} else {
				others.ServeHTTP(w, r)
			}
		})
	}
	return next
}

func (s *Server) callFor(w http.ResponseWriter, r *http.Request, in admitted) api.Call {
	return api.Call{
		Caller: in.caller, Runner: s.runnerFor(in), Body: in.body, Uploads: callerUploads{s, in},
		NewID:        func() string { return s.newID(in.caller) },
		Fail:         func(err error) { fail(w, r, err) },
		AuditInvalid: in.auditor.recordInvalid,
		AskOwner: func(id, target string, answer any) (bool, error) {
			if s.node == nil || in.forwarded {
				return false, nil
			}
			owner, err := s.node.Owner(id, in.caller)
			if err != nil || !owner.IsValid() {
				return false, nil
			}
			return true, s.node.Get(r.Context(), owner, target, in.caller, answer)
		},
	}
}

type apiKey struct{}

// speaking makes every refusal beneath serve take the form of a service's API. A nil service is Sandpit's own.
func speaking(service *api.API, serve http.HandlerFunc) http.HandlerFunc {
	if service == nil {
		return serve
	}
	return func(w http.ResponseWriter, r *http.Request) {
		serve(w, r.WithContext(context.WithValue(r.Context(), apiKey{}, service)))
	}
}

func apiOf(r *http.Request) *api.API {
	service, _ := r.Context().Value(apiKey{}).(*api.API)
	return service
}

// callerUploads is api.Uploads.
type callerUploads struct {
	server *Server
	in     admitted
}

func (u callerUploads) Add(content io.Reader, size int64) (*uploads.Upload, error) {
	return u.server.storeUpload(u.in, content, size)
}

func (u callerUploads) Open(id string) (io.ReadCloser, int64, error) {
	held, err := u.server.holdUploads(u.in.caller, []string{id})
	if err != nil {
		return nil, 0, err
	}
	content, err := held.Content(id).Open()
	if err != nil {
		held.Release()
		return nil, 0, err
	}
	return heldContent{content, held.Release}, held.Content(id).Size(), nil
}

func (u callerUploads) Renew(id string) error {
	return u.server.uploads.Renew(u.in.caller, id, u.in.offer.runner.Policy().UploadLifetime)
}

func (u callerUploads) Remove(id string) error { return u.server.uploads.Remove(u.in.caller, id) }

type heldContent struct {
	io.ReadCloser
	release func()
}

func (c heldContent) Close() error {
	defer c.release()
	return c.ReadCloser.Close()
}

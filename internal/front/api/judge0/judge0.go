// Package judge0 serves the API of Judge0 CE, which course and contest sites call.
//
// A submission is one of the engine's long runs, whose id is its token. Its record goes to the engine's result store.
package judge0

import (
	"net/http"
	"sync"

	"github.com/sandpit/sandpit/internal/front/api"
)

// A server has what the engine cannot tell of a submission: the fields of one that has not ended.
type server struct {
	// unfinished holds a *submission for each owner. The engine's limits on long runs bound it.
	unfinished sync.Map
}

type owner struct{ caller, token string }

// New returns the API.
func New() *api.API {
	s := new(server)
	var routes []api.Route
	for _, route := range []api.Route{
		{Method: http.MethodPost, Path: "/submissions", Serve: s.create},
		{Method: http.MethodPost, Path: "/submissions/batch", Serve: s.createBatch},
		{Method: http.MethodGet, Path: "/submissions", Serve: refuseList},
		{Method: http.MethodGet, Path: "/submissions/batch", Serve: s.showBatch},
		{Method: http.MethodGet, Path: "/submissions/{token}", IDs: tokenInPath, Serve: s.show},
		{Method: http.MethodDelete, Path: "/submissions/{token}", IDs: tokenInPath, Serve: s.remove},
		{Method: http.MethodGet, Path: "/languages", Serve: listLanguages},
		{Method: http.MethodGet, Path: "/languages/all", Serve: listAllLanguages},
		{Method: http.MethodGet, Path: "/languages/{id}", Serve: showLanguage},
		{Method: http.MethodGet, Path: "/statuses", Serve: listStatuses},
		{Method: http.MethodGet, Path: "/about", Serve: showAbout},
		{Method: http.MethodGet, Path: "/version", Serve: showVersion},
		{Method: http.MethodGet, Path: "/config_info", Serve: showConfig},
		{Method: http.MethodPost, Path: "/authenticate", Serve: func(http.ResponseWriter, *http.Request, api.Call) {}},
	} {
		// Rails takes a trailing slash, and Judge0's own examples have one.
		slashed := route
		slashed.Path += "/{$}"
		routes = append(routes, route, slashed)
	}
	return &api.API{KeyHeader: "X-Auth-Token", KeyInQuery: true, Refuse: refuse, Routes: routes}
}

func tokenInPath(r *http.Request, _ []byte) []string { return []string{r.PathValue("token")} }

type object = map[string]any

func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
		status, message = http.StatusServiceUnavailable, "queue is full"
	}
	api.WriteJSON(w, status, object{"error": message})
}

// refuseList has the status of a Judge0 with no AUTHZ_TOKEN, which is its default.
func refuseList(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	refuse(w, http.StatusForbidden, "submissions cannot be listed; ask for them by token")
}

// Package librechat serves the API of LibreChat's code interpreter.
//
// Its runs keep no state. Each run and each upload makes a session, which is only a set of stored files, and the client
// names in each request the files that it wants in the sandbox. Newer clients call a session's id storage_session_id.
package librechat

import (
	"net/http"
	"path"

	"github.com/sandpit/sandpit/internal/front/api"
)

type handler = func(http.ResponseWriter, *http.Request, api.Call)

// New returns the API, with no files yet.
func New() *api.API {
	all := &sessions{byName: map[sessionName]*session{}}
	routes := []api.Route{
		{Method: http.MethodPost, Path: "/exec", Serve: all.exec},
		{Method: http.MethodPost, Path: "/exec/programmatic", Serve: refuseToolCalls},
		{Method: http.MethodPost, Path: "/upload", Serve: all.upload, Streams: true},
		{Method: http.MethodPost, Path: "/upload/batch", Serve: all.upload, Streams: true},
		{Method: http.MethodGet, Path: listPath, Serve: all.list},
		{Method: http.MethodGet, Path: "/download/{session}/{file}", Serve: all.download},
		{Method: http.MethodGet, Path: "/sessions/{session}/objects/{file}", Serve: all.describe},
		{Method: http.MethodDelete, Path: "/sessions/{session}/objects/{file}", Serve: all.delete},
		{Method: http.MethodDelete, Path: "/files/{session}/{file}", Serve: all.delete},
	}
	// Newer clients have no setting for a key.
	service := &api.API{KeyHeader: "X-API-Key", KeyAsPassword: true, Refuse: refuse}
	for _, route := range routes {
		route.Serve = statelessOnly(route.Serve)
		// The service's own base URL ends in /v1, and those of its stand-ins do not.
		versioned := route
		if versioned.Path = "/v1" + route.Path; route.Path == listPath {
			versioned.Claims = func(r *http.Request) bool { return len(path.Base(r.URL.Path)) == idLength }
		}
		service.Routes = append(service.Routes, route, versioned)
	}
	return service
}

const listPath = "/files/{session}"

type object = map[string]any

func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests {
		// Clients wait and try again only for this form.
		api.WriteJSON(w, status, object{"error": "rate_limited", "message": message, "retry_after_seconds": 1})
		return
	}
	api.WriteJSON(w, status, object{"error": message})
}

// refuseForGood has the code for which clients tell the model not to try again. They show it no message.
func refuseForGood(w http.ResponseWriter, message string) {
	api.WriteJSON(w, http.StatusBadRequest, object{"error": message, "code": "unsupported_capability"})
}

func refuseToolCalls(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	refuseForGood(w, "Sandpit does not serve programmatic tool calling or attached workspaces")
}

// statelessOnly refuses a client that has told its model of a machine which lasts between calls.
func statelessOnly(serve handler) handler {
	const profile = "default"
	return func(w http.ResponseWriter, r *http.Request, call api.Call) {
		w.Header().Set("X-CodeAPI-Execution-Profile", profile)
		if expected := r.Header.Get("X-CodeAPI-Expected-Profile"); expected != "" && expected != profile {
			api.WriteJSON(w, http.StatusConflict, object{
				"error": "execution_profile_mismatch", "expected_profile": expected, "actual_profile": profile,
				"message": "Sandpit serves only the default profile; turn stateful code sessions off",
			})
			return
		}
		serve(w, r, call)
	}
}

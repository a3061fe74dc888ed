// Package dify serves the API of dify-sandbox, which runs Dify's code and template nodes.
package dify

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

// New returns the API.
func New() *api.API {
	return &api.API{KeyHeader: "X-Api-Key", Refuse: refuse, Routes: []api.Route{
		{Method: http.MethodPost, Path: "/v1/sandbox/run", Serve: run},
		{Method: http.MethodGet, Path: "/v1/sandbox/dependencies", Serve: listDependencies},
		{Method: http.MethodGet, Path: "/v1/sandbox/dependencies/refresh", Serve: listDependencies},
		{Method: http.MethodPost, Path: "/v1/sandbox/dependencies/update", Serve: updateDependencies},
		{Method: http.MethodGet, Path: "/health", Public: true, Serve: health},
	}}
}

func health(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	api.WriteJSON(w, http.StatusOK, "ok")
}

// An envelope is around every reply. Its Code is 0, or else an HTTP status with a minus sign.
type envelope struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data"`
}

func succeed(w http.ResponseWriter, data any) {
	api.WriteJSON(w, http.StatusOK, envelope{Message: "success", Data: data})
}

// refuse sends most errors with the status 200, as dify-sandbox does. Dify shows its user the message of no other.
func refuse(w http.ResponseWriter, status int, message string) {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		api.WriteJSON(w, status, envelope{Code: -status, Message: message})
	case http.StatusTooManyRequests:
		api.WriteJSON(w, http.StatusServiceUnavailable, envelope{Code: -http.StatusServiceUnavailable, Message: message})
	default:
		api.WriteJSON(w, http.StatusOK, envelope{Code: -status, Message: message})
	}
}

// A request has the fields of every route.
type request struct {
	Language      string `json:"language"`
	Code          string `json:"code"`
	Preload       string `json:"preload"`
	EnableNetwork bool   `json:"enable_network"`
}

// decode reads JSON, or else a form or the query. It answers a request that is malformed or in none of the languages.
func decode(w http.ResponseWriter, r *http.Request, call api.Call, languages ...string) (q request, ok bool) {
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(call.Body), []byte("{")) {
		err = json.Unmarshal(call.Body, &q)
	} else {
		q = request{Language: r.FormValue("language"), Code: r.FormValue("code"), Preload: r.FormValue("preload")}
		if network := r.FormValue("enable_network"); network != "" {
			q.EnableNetwork, err = strconv.ParseBool(network)
		}
	}
	switch {
	case err != nil:
		call.Fail(engine.Refuse(engine.ErrInvalid, "%.200v", err))
	case q.Language == "":
		call.Fail(engine.Refuse(engine.ErrInvalid, "language is required"))
	case !slices.Contains(languages, q.Language):
		api.WriteJSON(w, http.StatusBadRequest, envelope{Code: -http.StatusBadRequest, Message: "unsupported language"})
	default:
		return q, true
	}
	return q, false
}

package httpserver

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"

	"github.com/sandpit/sandpit/internal/front/cluster"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
	"github.com/sandpit/sandpit/internal/text"
)

var errManyOwners = errors.New("the calls in this JSON-RPC batch belong to different servers; send them one by one")

// toOwner forwards a request whose ids belong to another replica. When it did
// not and gives no error, the request is this replica's to serve.
func (s *Server) toOwner(
	w http.ResponseWriter, r *http.Request, ids []string, caller string, mayForward bool,
) (forwarded bool, err error) {
	var owner netip.AddrPort
	for i, id := range ids {
		next, err := s.node.Owner(id, caller)
		if err != nil {
			return false, err
		}
		if i > 0 && next != owner {
			return false, errManyOwners
		}
		owner = next
	}
	if !owner.IsValid() {
		return false, nil
	}
	if !mayForward {
		return false, cluster.ErrGone
	}
	if err := s.forward(w, r, owner, caller); err != nil && r.Context().Err() == nil {
		s.metrics.forwards.WithLabelValues("gone").Inc()
		s.log.Warn("owner gone", "owner", owner.String(), "error", err.Error())
		return false, cluster.ErrGone
	}
	s.metrics.forwards.WithLabelValues("ok").Inc()
	return true, nil
}

// isAboutRun says that a request waits for a run, and so is not helped by advice about sessions.
func isAboutRun(route route, body []byte) bool {
	if call := rpc.ParseToolCall(text.TrimBOM(body)); route.path == mcpPath && call != nil {
		return call.Params.Name == "wait_run"
	}
	return route.path == runsPath
}

func lostRun(err error) error {
	if errors.Is(err, cluster.ErrGone) {
		return errors.New("the server that held this run is gone, and its result with it")
	}
	return errors.New("no run has this id; pass it exactly as it was returned")
}

// lostInAPI words an error of toOwner for another service's clients, which have no sessions of Sandpit's kind.
func lostInAPI(err error) error {
	switch {
	case errors.Is(err, cluster.ErrGone):
		return errors.New("the server that held this id is gone")
	case errors.Is(err, errManyOwners):
		return errors.New("these ids belong to different servers; ask for them one by one")
	}
	return errors.New("this id is unknown here")
}

// arguments holds the fields of a tool call that can name an owner.
type arguments struct {
	Session string `json:"session"`
	ID      string `json:"id"`
}

func existing(id string) []string {
	if id == "" || id == "new" {
		return nil
	}
	return []string{id}
}

func idsInPath(r *http.Request, _ []byte) []string { return []string{r.PathValue("id")} }

func idsInQuery(r *http.Request, _ []byte) []string { return existing(r.URL.Query().Get("session")) }

// The functions that read a body ignore its faults, which the handler then reports.

func idsInRun(_ *http.Request, body []byte) []string {
	var request arguments
	decoded, _ := text.DecodeBytes(body)
	_ = json.Unmarshal(decoded, &request)
	return existing(request.Session)
}

func idsInMCP(_ *http.Request, body []byte) (ids []string) {
	messages, _, _ := rpc.Split(text.TrimBOM(body))
	for _, message := range messages {
		var request struct {
			Method string `json:"method"`
			Params struct {
				Name      string    `json:"name"`
				Arguments arguments `json:"arguments"`
			} `json:"params"`
		}
		if _ = json.Unmarshal(message, &request); request.Method != "tools/call" {
			continue
		}
		switch request.Params.Name {
		case "read_file", "wait_run":
			ids = append(ids, existing(request.Params.Arguments.ID)...)
		case "run_code", "close_session":
			ids = append(ids, existing(request.Params.Arguments.Session)...)
		}
	}
	return ids
}

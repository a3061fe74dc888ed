package httpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"sync/atomic"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// An auditor gives the audit log a line for a request that is refused before anything else has taken it:
// the engine, an MCP tool or another replica. Its methods may be called on nil, which is a server with no log.
type auditor struct {
	http.ResponseWriter
	engine  *engine.Engine
	refusal engine.Event
	// taken counts the request's calls whose lines are seen to. The SDK writes from goroutines of its own.
	taken atomic.Int64
}

type auditorKey struct{}

// audited wraps the whole handler of a route.
func (s *Server) audited(route route, serve http.HandlerFunc) http.HandlerFunc {
	e := engine.Of(s.options.Runner)
	if !e.Audits() {
		return serve
	}
	return func(w http.ResponseWriter, r *http.Request) {
		// Nothing here is the client's own text: anyone may come this far.
		a := &auditor{ResponseWriter: w, engine: e, refusal: schema.Refused(route.method+" "+route.path, nil)}
		if client, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
			a.refusal.Address = client.Addr().String()
		}
		serve(a, r.WithContext(context.WithValue(r.Context(), auditorKey{}, a)))
	}
}

func auditorOf(r *http.Request) *auditor {
	a, _ := r.Context().Value(auditorKey{}).(*auditor)
	return a
}

// describe adds what is known once the caller is, and again with the body.
func (a *auditor) describe(caller string, body []byte) {
	if a != nil {
		known := schema.Refused("", body)
		a.refusal.Caller, a.refusal.CodeSHA256, a.refusal.Tag = caller, known.CodeSHA256, known.Tag
	}
}

func (a *auditor) take() {
	if a != nil {
		a.taken.Add(1)
	}
}

// recordInvalid is api.Call's AuditInvalid.
func (a *auditor) recordInvalid(code string) {
	if a != nil {
		event := a.refusal
		event.Reason, event.CodeSHA256 = "invalid", engine.Digest(code)
		a.take()
		a.engine.Record(event)
	}
}

// forward passes a request to the replica that will write its line, unless that fails.
func (s *Server) forward(w http.ResponseWriter, r *http.Request, to netip.AddrPort, caller string) error {
	a := auditorOf(r)
	a.take()
	err := s.node.Forward(w, r, to, caller)
	if err != nil && a != nil {
		a.taken.Add(-1)
	}
	return err
}

var reasons = map[int]string{
	http.StatusUnauthorized: "unauthenticated", http.StatusForbidden: "forbidden", http.StatusNotFound: "not_found",
	http.StatusRequestTimeout: "too_slow", http.StatusRequestEntityTooLarge: "too_large", http.StatusTooManyRequests: "busy",
	http.StatusServiceUnavailable: "unavailable", http.StatusInsufficientStorage: "unavailable",
}

// WriteHeader writes the line first, so that a client that has its reply can find it.
func (a *auditor) WriteHeader(status int) {
	a.recordRefusal(status)
	a.ResponseWriter.WriteHeader(status)
}

// recordRefusal writes the request's line, unless status is no error or the line is seen to.
func (a *auditor) recordRefusal(status int) {
	if a != nil && status >= http.StatusBadRequest && a.taken.CompareAndSwap(0, rpc.MaxBatch) {
		event := a.refusal
		if event.Reason = reasons[status]; status == http.StatusInternalServerError {
			event.Status = string(sandpit.StatusInternalError)
		} else if event.Reason == "" {
			event.Reason = "invalid"
		}
		a.engine.Record(event)
	}
}

// Unwrap is what http.ResponseController calls.
func (a *auditor) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// recordUntaken is for tool calls that the SDK itself answers with an error, in a reply whose status is 200.
func (a *auditor) recordUntaken(messages []json.RawMessage) (afterReply func()) {
	if a == nil {
		return func() {}
	}
	var calls int64
	for _, message := range messages {
		var request struct {
			Method string `json:"method"`
		}
		if _ = json.Unmarshal(message, &request); request.Method == rpc.MethodCallTool {
			calls++
		}
	}
	return func() {
		event := a.refusal
		for event.Reason = "invalid"; a.taken.Add(1) <= calls; {
			a.engine.Record(event)
		}
	}
}

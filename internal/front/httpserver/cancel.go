package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
)

// Revisions up to 2025-11-25 cancel a call with notifications/cancelled, in a POST of its own.
// Any replica may get the call, and any other the cancellation. They meet at the replica that
// issued the MCP session: the first GETs this path and waits, and the second POSTs to it.
const cancellationsPath = "/cancellations/"

// tagKey in a call's _meta tells the calls of a batch apart. The SDK hides request ids from its handlers.
const tagKey = "sandpit/call"

var errCancelled = errors.New("the client cancelled this call")

// cancellations holds whoever waits for a cancellation, and nothing once the call has ended.
type cancellations struct {
	mu      sync.Mutex
	waiting map[string][]*context.CancelCauseFunc
}

// watch returns a context that a cancellation of key ends, with errCancelled as its cause.
func (c *cancellations) watch(ctx context.Context, key string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[string][]*context.CancelCauseFunc{}
	}
	c.waiting[key] = append(c.waiting[key], &cancel)
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiting[key] = slices.DeleteFunc(c.waiting[key], func(f *context.CancelCauseFunc) bool { return f == &cancel })
		if len(c.waiting[key]) == 0 {
			delete(c.waiting, key)
		}
	}
}

func (c *cancellations) cancel(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cancel := range c.waiting[key] {
		(*cancel)(errCancelled)
	}
}

func wasCancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errCancelled) }

// cancellableCalls are the tool calls of one POST, by tag. A call that is not in a batch has the tag "".
type cancellableCalls map[string]context.Context

type cancellableKey struct{}

// contextOf returns the context that a cancellation of request ends, or nil.
func (calls cancellableCalls) contextOf(request mcp.Request) context.Context {
	toolCall, ok := request.(*mcp.CallToolRequest)
	if !ok || toolCall.Params == nil {
		return nil
	}
	tag, _ := toolCall.Params.Meta[tagKey].(string)
	return calls[tag]
}

// followSession does what the messages of one POST ask of their MCP session: it issues one, delivers
// cancellations, and lets calls be cancelled until the POST ends. It tags the calls of a batch in place.
func (s *Server) followSession(
	w http.ResponseWriter, r *http.Request, caller string, messages []json.RawMessage,
) cancellableCalls {
	session, _ := mcpSessionOf(r)
	issuer, issued := s.issuerOf(session, caller)
	calls := cancellableCalls{}
	for i, message := range messages {
		var envelope struct {
			ID     json.RawMessage `json:"id"`
			Method string          `json:"method"`
			Params struct {
				RequestID json.RawMessage `json:"requestId"`
			} `json:"params"`
		}
		// The SDK reports what is wrong with a message.
		_, _ = fastjson.Parse(message, &envelope, fastjson.ZeroCopy|fastjson.DontMatchCaseInsensitiveStructFields)
		switch {
		case envelope.Method == "initialize":
			w.Header().Set(sessionHeader, s.newMCPSession(caller, message))
		case !issued:
		case envelope.Method == "notifications/cancelled":
			s.cancelCall(r.Context(), callKey(session, envelope.Params.RequestID), issuer)
		case envelope.Method == "tools/call" && envelope.ID != nil:
			key, tag := callKey(session, envelope.ID), ""
			if len(messages) > 1 {
				tag, messages[i] = key, withTag(message, key)
			}
			calls[tag] = s.watchCall(r.Context(), key, issuer)
		}
	}
	return calls
}

// callKey names one request of one session. The ids 1 and "1" differ.
func callKey(session string, id json.RawMessage) string {
	return digest(session, fmt.Sprintf("%#v", rpc.ParseID(id).Raw()))
}

// withTag leaves a malformed call as it is, for the SDK to refuse.
func withTag(message json.RawMessage, tag string) json.RawMessage {
	quoted, _ := json.Marshal(tag)
	if tagged, err := setMember(message, quoted, "params", "_meta", tagKey); err == nil {
		return tagged
	}
	return message
}

func setMember(object, value json.RawMessage, path ...string) (_ json.RawMessage, err error) {
	if len(path) == 0 {
		return value, nil
	}
	members := map[string]json.RawMessage{}
	if object != nil && string(object) != "null" {
		if err := json.Unmarshal(object, &members); err != nil {
			return nil, err
		}
	}
	if members[path[0]], err = setMember(members[path[0]], value, path[1:]...); err != nil {
		return nil, err
	}
	return fastjson.Append(nil, members, 0)
}

// watchCall returns a context that ends with ctx, or when the call is cancelled at any replica.
// The call does not wait for the issuer, and runs even if that is gone.
func (s *Server) watchCall(ctx context.Context, key string, issuer netip.AddrPort) context.Context {
	ctx, stop := s.cancellations.watch(ctx, key)
	context.AfterFunc(ctx, stop)
	if issuer.IsValid() {
		go func() {
			if s.node.Ask(ctx, issuer, http.MethodGet, cancellationsPath+key) == nil {
				s.cancellations.cancel(key)
			}
		}()
	}
	return ctx
}

func (s *Server) cancelCall(ctx context.Context, key string, issuer netip.AddrPort) {
	s.cancellations.cancel(key)
	if issuer.IsValid() {
		// The protocol lets a cancellation be lost, and gives no way to say so.
		_ = s.node.Ask(context.WithoutCancel(ctx), issuer, http.MethodPost, cancellationsPath+key)
	}
}

// addCancellationRoutes serves the other replicas as an issuer.
func (s *Server) addCancellationRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST "+cancellationsPath+"{key}", func(_ http.ResponseWriter, r *http.Request) {
		s.cancellations.cancel(r.PathValue("key"))
	})
	mux.HandleFunc("GET "+cancellationsPath+"{key}", func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := s.cancellations.watch(r.Context(), r.PathValue("key"))
		defer stop()
		// Another replica's call must not keep this one from stopping.
		select {
		case <-ctx.Done():
		case <-s.drained:
		}
		if !wasCancelled(ctx) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

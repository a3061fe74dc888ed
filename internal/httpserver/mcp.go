package httpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/jsonsize"
	"github.com/sandpit/sandpit/internal/mcpserver"
)

const (
	mcpPath = "/mcp"
	// maxBatch bounds the JSON-RPC batches of revisions before 2025-06-18,
	// whose calls the SDK starts all at once.
	maxBatch = 64
)

// The SDK hides a request's cancellation from its handler, and passes on its values.
type (
	requestContextKey struct{}
	refusalKey        struct{}
)

func (s *Server) mcpHandler() func(http.ResponseWriter, *http.Request, []byte) {
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.options.MCP }, &mcp.StreamableHTTPOptions{
		Stateless: true,
		// The Host header and the body's size have been checked, as for every route.
		DisableLocalhostProtection: true,
		MaxRequestBodyBytes:        -1,
	})
	return func(w http.ResponseWriter, r *http.Request, body []byte) {
		body = trimBOM(body)
		messages, err := splitBatch(body)
		if err != nil {
			code := int64(jsonrpc.CodeParseError)
			if errors.Is(err, errLongBatch) || errors.Is(err, jsonsize.ErrTooMany) {
				code = jsonrpc.CodeInvalidRequest
			}
			writeRPCError(w, http.StatusBadRequest, nil, code, err.Error())
			return
		}
		calls := s.followSession(w, r, messages)
		if len(messages) > 1 && len(calls) > 0 {
			body, _ = fastjson.Append(nil, messages, 0) // each is valid JSON
		}
		ctx := context.WithValue(r.Context(), requestContextKey{}, r.Context())
		ctx = context.WithValue(ctx, cancellableKey{}, calls)
		reply := &refusalWriter{ResponseWriter: w, call: calls[""]}
		// One status cannot speak for all the calls of a batch.
		if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
			ctx = call.With(ctx, func(o *call.Options) { o.QueueFull = reply.queueFull })
		}
		sdk.ServeHTTP(reply, withBody(ctx, r, body))
		reply.finish(body)
	}
}

var errLongBatch = fmt.Errorf("a JSON-RPC batch holds at most %d messages", maxBatch)

// splitBatch returns the messages in body. It uses the standard decoder, which
// bounds nesting, before the SDK's sees them.
func splitBatch(body []byte) ([]json.RawMessage, error) {
	if err := jsonsize.Check(body, jsonsize.InToolCall); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(body, new(struct{})); err == nil {
		return []json.RawMessage{body}, nil
	} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("the body is not JSON: %w", syntax)
	}
	var first [maxBatch + 1]json.RawMessage
	if json.Unmarshal(body, &first) != nil {
		return nil, errors.New("the body is not a JSON-RPC message")
	}
	if first[maxBatch] != nil {
		return nil, errLongBatch
	}
	return slices.DeleteFunc(first[:], func(message json.RawMessage) bool { return message == nil }), nil
}

func trimBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\ufeff")) }

// guardMCP ends a call when its client goes or cancels it, and keeps a panic from ending the process.
func (s *Server) guardMCP(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("panic", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "Sandpit failed; the server's log has the cause"}
			}
		}()
		if refusal, ok := ctx.Value(refusalKey{}).(error); ok && method == "tools/call" {
			return mcpserver.Refusal(refusal.Error()), nil
		}

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if client, ok := ctx.Value(requestContextKey{}).(context.Context); ok {
			defer context.AfterFunc(client, cancel)()
		}
		// A subscription never finishes by itself, so a drain cannot wait for it.
		if method == "subscriptions/listen" {
			defer context.AfterFunc(s.draining, cancel)()
		}
		calls, _ := ctx.Value(cancellableKey{}).(cancellableCalls)
		cancellable := calls.contextOf(request)
		if cancellable == nil {
			return next(ctx, method, request)
		}
		defer context.AfterFunc(cancellable, cancel)()
		if result, err = next(ctx, method, request); wasCancelled(cancellable) {
			// The SDK must have an answer to end the stream. Only in a batch does it reach the client.
			return nil, errCancelled
		}
		return result, err
	}
}

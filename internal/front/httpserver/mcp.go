package httpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/text"
)

const mcpPath = "/mcp"

// The SDK hides a request's cancellation from its handler, and passes on its values.
type (
	requestContextKey struct{}
	refusalKey        struct{}
	serverKey         struct{}
)

func (s *Server) mcpHandler() func(http.ResponseWriter, *http.Request, admitted) {
	serverOf := func(r *http.Request) *mcp.Server { return r.Context().Value(serverKey{}).(*mcp.Server) }
	sdk := mcp.NewStreamableHTTPHandler(serverOf, &mcp.StreamableHTTPOptions{
		Stateless: true,
		// The Host header and the body's size have been checked, as for every route.
		DisableLocalhostProtection: true,
		MaxRequestBodyBytes:        -1,
	})
	return func(w http.ResponseWriter, r *http.Request, in admitted) {
		body := text.TrimBOM(in.body)
		messages, isBatch, err := rpc.Split(body)
		if code, message := bodyError(body, err); code != 0 {
			writeRPCError(w, http.StatusBadRequest, nil, code, message)
			return
		}
		server, err := in.offer.mcp()
		if err != nil {
			refuse(w, r, http.StatusInternalServerError, err.Error())
			return
		}
		defer in.auditor.recordUntaken(messages)()
		held := holdLongArguments(messages)
		calls := s.followSession(w, r, in.caller, messages)
		if !isBatch {
			body = messages[0]
		} else if len(messages) > 0 {
			body, _ = fastjson.Append(nil, messages, 0) // each is valid JSON
		}
		ctx := context.WithValue(r.Context(), requestContextKey{}, r.Context())
		ctx = context.WithValue(ctx, serverKey{}, server)
		ctx = tool.WithArguments(ctx, held.find)
		ctx = context.WithValue(ctx, cancellableKey{}, calls)
		if _, client := mcpSessionOf(r); client != "" {
			ctx = mcpserver.WithClient(ctx, client)
		}
		reply := &refusalWriter{ResponseWriter: w, call: calls[""]}
		ctx = tool.WithConnection(ctx, func(o *engine.Options) {
			s.describe(in, o)
			// One status cannot speak for all the calls of a batch.
			if !isBatch {
				o.QueueFull = reply.queueFull
			}
		})
		sdk.ServeHTTP(reply, withBody(ctx, r, body))
		reply.finish(body)
	}
}

// heldArguments are those of a POST's tool calls that the SDK does not see, by what it sees in their place.
type heldArguments map[string]json.RawMessage

// holdLongArguments replaces each long tool call among messages, since the SDK would copy it several times.
func holdLongArguments(messages []json.RawMessage) heldArguments {
	const long = 16 << 10
	held := heldArguments{}
	for i, message := range messages {
		if len(message) < long {
			continue
		}
		if call := rpc.ParseToolCall(message); call != nil {
			// Two calls of a batch may have one id.
			placeholder := fmt.Sprintf(`{"held":%q}`, rand.Text())
			held[placeholder] = call.Params.Arguments
			messages[i], _ = jsonrpc.EncodeMessage(call.Request(json.RawMessage(placeholder))) // all of it came from JSON
		}
	}
	return held
}

func (held heldArguments) find(request *mcp.CallToolRequest) json.RawMessage {
	if arguments, ok := held[string(request.Params.Arguments)]; ok {
		return arguments
	}
	return request.Params.Arguments
}

// bodyError gives the JSON-RPC error for a body and what rpc.Split said of it, or 0 if the SDK may have it.
func bodyError(body []byte, splitErr error) (code int64, message string) {
	if syntax, ok := errors.AsType[*json.SyntaxError](splitErr); ok {
		return jsonrpc.CodeParseError, "the body is not JSON: " + syntax.Error()
	}
	if splitErr != nil {
		return jsonrpc.CodeInvalidRequest, splitErr.Error()
	}
	if value := bytes.TrimSpace(body); value[0] != '{' && value[0] != '[' && string(value) != "null" {
		return jsonrpc.CodeParseError, "the body is not a JSON-RPC message"
	}
	return 0, ""
}

// guardMCP ends a call when its client goes or cancels it, and keeps a panic from ending the process.
func (s *Server) guardMCP(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("panic", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
				const message = "Sandpit failed; the server's log has the cause"
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: message}
			}
		}()
		if refusal, ok := ctx.Value(refusalKey{}).(error); ok && method == "tools/call" {
			tool.RecordRefusal(ctx, s.options.Runner, request.(*mcp.CallToolRequest), "not_found")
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

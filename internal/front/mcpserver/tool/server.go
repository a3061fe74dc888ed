// Package tool is what Sandpit's MCP surfaces share: a guarded server,
// the definition of a tool, progress notifications and the size of a reply.
package tool

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/front/version"
)

// NewServer returns a server whose handlers may panic, and that refuses tool
// calls beyond maxCalls at once. The SDK guards against neither.
func NewServer(name, instructions string, maxCalls int) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: version.String()}, &mcp.ServerOptions{
		Instructions: instructions,
		// The SDK lists prompts and resources, as none, and a server must declare what it answers.
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{},
		},
		// Descriptions name the operator's folders, so no shared cache may hold them.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	server.AddReceivingMiddleware(recoverPanics, capCalls(int64(maxCalls)))
	return server
}

// MaxCalls is the cap for a Runner of that concurrency. It is above what the
// Runner's queue holds, which refuses first and more fairly.
func MaxCalls(concurrency int) int { return 1024 + 32*concurrency }

func recoverPanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			slog.Error("panic in an MCP handler", "method", method, "cause", cause, "stack", string(debug.Stack()))
			result, err = nil, fmt.Errorf("internal error: %v; the server's log has the details", cause)
			if method == "tools/call" {
				result, err = Failure(err.Error()), nil
			}
		}()
		return next(ctx, method, request)
	}
}

func capCalls(limit int64) mcp.Middleware {
	var open atomic.Int64
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method != "tools/call" {
				return next(ctx, method, request)
			}
			defer open.Add(-1)
			if open.Add(1) > limit {
				return Failure(fmt.Sprintf("busy: %d calls are in progress; try again when some have finished", limit)), nil
			}
			return next(ctx, method, request)
		}
	}
}

// A Tool takes arguments that decode into In.
type Tool[In any] struct {
	Name, Title, Description string
	Input                    schema.Schema
	Annotations              *mcp.ToolAnnotations
	Meta                     mcp.Meta
	// Verbatim says that the reply is a replaced tool's, with no place for notes. They follow in a block of their own.
	Verbatim bool
	// Call's notes are for the reply: they name the arguments that were ignored.
	Call func(ctx context.Context, in *In, notes []string) *mcp.CallToolResult
	// Refuse words the reply to arguments that cannot be decoded.
	Refuse func(message string, notes []string) *mcp.CallToolResult
}

// AddTo offers the tool on server.
func (t Tool[In]) AddTo(server *mcp.Server) {
	definition := &mcp.Tool{
		Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.Input, Annotations: t.Annotations, Meta: t.Meta,
	}
	server.AddTool(definition, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		var notes []string
		ignored, err := t.Input.DecodeLenient(argumentsOf(ctx, request), &in)
		if t.Verbatim {
			ignored = slices.DeleteFunc(ignored, schema.AddedByClient)
		}
		if len(ignored) > 0 {
			notes = []string{"unknown arguments were ignored: " + strings.Join(ignored, ", ")}
		}
		if err != nil {
			return t.Refuse(err.Error(), notes), nil
		}
		ctx, stop := withProgress(ctx, request)
		defer stop()
		reply := t.Call(ctx, &in, notes)
		if t.Verbatim && notes != nil {
			reply.Content = append(reply.Content, &mcp.TextContent{Text: "note: " + notes[0]})
		}
		return reply, nil
	})
}

// Text returns a reply of one text block, cut to what a reply may hold.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: Cut(text, MaxReply)}}}
}

// Failure is Text with isError.
func Failure(text string) *mcp.CallToolResult {
	reply := Text(text)
	reply.IsError = true
	return reply
}

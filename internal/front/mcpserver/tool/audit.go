package tool

import (
	"context"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// Audit has the runner's audit log, if it has one, get a line for each tool call that fails without the engine having taken it.
func Audit(server *mcp.Server, runner *sandpit.Runner) {
	if !engine.Of(runner).Audits() {
		return
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			call, ok := request.(*mcp.CallToolRequest)
			if !ok || call.Params == nil {
				return next(ctx, method, request)
			}
			refusal := takeCall(ctx, runner, call)
			var taken atomic.Bool
			describe, _ := ctx.Value(connectionKey{}).(func(*engine.Options))
			result, err := next(WithConnection(ctx, func(o *engine.Options) {
				if describe != nil {
					describe(o)
				}
				o.Taken = func() { taken.Store(true) }
			}), method, request)
			reply, _ := result.(*mcp.CallToolResult)
			if err == nil && reply != nil && isShortName(call.Params.Name) {
				// With an error the name is no tool's, and could be any text.
				refusal.Call = call.Params.Name
			}
			if !taken.Load() && (err != nil || reply != nil && reply.IsError) {
				engine.Of(runner).Record(refusal)
			}
			return result, err
		}
	})
}

// isShortName is needed because a busy server refuses a call before it looks for the tool.
func isShortName(name string) bool { return len(name) <= 32 }

// RecordRefusal is for a transport that refuses a call before the middleware of Audit sees it.
func RecordRefusal(ctx context.Context, runner *sandpit.Runner, call *mcp.CallToolRequest, reason string) {
	if engine.Of(runner).Audits() {
		refusal := takeCall(ctx, runner, call)
		refusal.Reason = reason
		engine.Of(runner).Record(refusal)
	}
}

// takeCall tells the transport that the call's line is seen to, and returns the event for its refusal.
func takeCall(ctx context.Context, runner *sandpit.Runner, call *mcp.CallToolRequest) engine.Event {
	options := engine.OptionsOf(RunnerFor(ctx, runner))
	if options.Taken != nil {
		options.Taken()
	}
	refusal := schema.Refused("tools/call", argumentsOf(ctx, call))
	refusal.Caller = options.Caller
	return refusal
}

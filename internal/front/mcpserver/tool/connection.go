package tool

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

type connectionKey struct{}

// WithConnection records what a transport knows of its client, such as who is calling.
// It goes in the context because the SDK passes a tool nothing else from its transport.
func WithConnection(ctx context.Context, describe func(*engine.Options)) context.Context {
	return context.WithValue(ctx, connectionKey{}, describe)
}

// RunnerFor returns the runner that a tool must use for the client behind ctx.
func RunnerFor(ctx context.Context, runner *sandpit.Runner) *sandpit.Runner {
	if n, ok := ctx.Value(notifierKey{}).(*notifier); ok {
		runner = engine.With(runner, func(o *engine.Options) { o.Watch = n.watch })
	}
	if describe, ok := ctx.Value(connectionKey{}).(func(*engine.Options)); ok {
		return engine.With(runner, describe)
	}
	return runner
}

type argumentsKey struct{}

// WithArguments is for a transport that keeps a call's arguments from the SDK, which would copy them several times.
// find returns a call's real arguments.
func WithArguments(ctx context.Context, find func(*mcp.CallToolRequest) json.RawMessage) context.Context {
	return context.WithValue(ctx, argumentsKey{}, find)
}

func argumentsOf(ctx context.Context, request *mcp.CallToolRequest) json.RawMessage {
	if find, ok := ctx.Value(argumentsKey{}).(func(*mcp.CallToolRequest) json.RawMessage); ok {
		return find(request)
	}
	return request.Params.Arguments
}

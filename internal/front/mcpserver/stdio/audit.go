package stdio

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
	"github.com/sandpit/sandpit/internal/front/schema"
)

type auditKey struct{}

// WithAudit has Serve give e's audit log, if it has one, the lines and tool calls that never reach the server's handlers.
func WithAudit(ctx context.Context, e *engine.Engine) context.Context {
	if !e.Audits() {
		return ctx
	}
	return context.WithValue(ctx, auditKey{}, e)
}

// recordRefusal takes a nil call for a line that is no message.
func (c *conn) recordRefusal(call *openCall, status, reason string) {
	var arguments []byte
	switch {
	case c.audit == nil:
		return
	case call == nil:
	case call.toolCall != nil:
		arguments = call.toolCall.Params.Arguments
	case call.request.Method != rpc.MethodCallTool:
		return
	}
	event := schema.Refused(rpc.MethodCallTool, arguments)
	event.Status, event.Reason = status, reason
	c.audit.Record(event)
}

// markHandled is middleware that tells the calls that reach the server from those that the SDK refuses.
func (f *callsInFlight) markHandled(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok {
			if c := f.find(call.ID); c != nil {
				c.handled.Store(true)
			}
		}
		return next(ctx, method, request)
	}
}

func (f *callsInFlight) find(id jsonrpc.ID) *openCall {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unanswered[id]
}

package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// Broken returns a server that runs nothing, and gives the reason wherever a model may look.
// A client shows a server that exits only as disconnected, and its model not at all.
func Broken(reason string) *mcp.Server {
	message := "Sandpit cannot run code, because its set-up is wrong: " + tool.Cut(reason, maxDescription/2) +
		". Tell the user, who must fix that and restart this MCP server."
	server := tool.NewServer("sandpit", message, tool.MaxCalls(0))
	answer := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return Refusal(message), nil }
	server.AddTool(&mcp.Tool{
		Name: "run_code", Title: "Run code", Description: "Run a program in a sandbox. " + message,
		InputSchema: schema.Object(nil,
			schema.Field("language", "string", "Such as python."), schema.Field("code", "string", "The whole program.")),
		// Nothing runs, so no client need ask before its model learns why.
		Annotations: readOnly(), Meta: mcp.Meta{alwaysLoad: true},
	}, answer)
	// A client may call a tool that it remembers from a server that worked.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
				call.Params.Name = "run_code"
			}
			return next(ctx, method, request)
		}
	})
	return server
}

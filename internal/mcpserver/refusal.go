package mcpserver

import "github.com/modelcontextprotocol/go-sdk/mcp"

// Refusal is the reply to a call that a transport refuses before any tool sees it.
func Refusal(message string) *mcp.CallToolResult { return refuse(message, nil) }

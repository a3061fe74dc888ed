package mcpserver

import (
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

// reply sets isError only for what is not the program's doing.
func reply(status sandpit.Status, text string, structured any) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: text}},
		StructuredContent: structured,
		IsError:           status == sandpit.StatusRefused || status == sandpit.StatusInternalError,
	}
}

func refuse(message string, notes []string) *mcp.CallToolResult {
	return failure(sandpit.StatusRefused, message, notes)
}

func failure(status sandpit.Status, message string, notes []string) *mcp.CallToolResult {
	result := &sandpit.Result{Status: status, ExitCode: 125, Error: message, Notes: notes}
	result.Retry = status == sandpit.StatusInternalError
	fit(result, tool.MaxReply/2)
	return reply(result.Status, resultText(result, 0), result)
}

// Refusal is the reply to a call that a transport refuses before any tool sees it.
func Refusal(message string) *mcp.CallToolResult { return refuse(message, nil) }

// refuseError is the reply to an error of ReadFile or CloseSession.
func refuseError(err error, notes []string) *mcp.CallToolResult {
	refusals := []error{sandpit.ErrInvalid, sandpit.ErrTooLarge, sandpit.ErrNotFound, sandpit.ErrBusy, sandpit.ErrUnavailable}
	for _, kind := range refusals {
		if errors.Is(err, kind) {
			return refuse(err.Error(), notes)
		}
	}
	return failure(sandpit.StatusInternalError, err.Error(), notes)
}

package mcpserver

import (
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
)

// reply sets isError only for what is not the program's doing.
func reply(status sandpit.Status, text string, structuredHalf any) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: text}},
		StructuredContent: structuredHalf,
		IsError:           status == sandpit.StatusRefused || status == sandpit.StatusInternalError,
	}
}

// What retry and truncated mean. The text has each as a line of that name, and the structured half as a note.
const (
	retryAdvice = "the host had a hand in this result, so it is no verdict on the program; the same call may do better later"
	cutAdvice   = "read_file with this id and the path :stdout, :stderr or :result gives what was cut"
)

func cutAdviceFor(result *sandpit.Result) string {
	if result.Status == sandpit.StatusRunning {
		return "once the run has ended, " + cutAdvice
	}
	return cutAdvice
}

// runReply is the structured half of a run's reply.
type runReply struct {
	sandpit.Result
	// MoreFiles sums up the files of a long list that Files does not name.
	MoreFiles []fileGroup `json:"more_files,omitempty"`
}

func structured(result *sandpit.Result, groups []fileGroup) runReply {
	half := runReply{withAllDigits(*result), groups}
	if result.Retry {
		half.Notes = append(slices.Clip(half.Notes), retryAdvice)
	}
	if result.Truncated && result.ID != "" {
		half.Notes = append(slices.Clip(half.Notes), cutAdviceFor(result))
	}
	return half
}

func refuse(message string, notes []string) *mcp.CallToolResult {
	return failure(sandpit.StatusRefused, message, notes)
}

func failure(status sandpit.Status, message string, notes []string) *mcp.CallToolResult {
	result := &sandpit.Result{Status: status, ExitCode: 125, Error: message, Notes: notes}
	result.Retry = status == sandpit.StatusInternalError
	fit(result, maxHalf)
	return reply(result.Status, resultText(result, nil), structured(result, nil))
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

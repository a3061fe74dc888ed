package compat

import (
	"context"
	"math"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// qcode replaces npm's @qforge/qcode, as its documentation describes it.
func qcode() *Surface {
	return &Surface{
		serverName: "qcode",
		defaults:   sandpit.Policy{Timeout: 30 * time.Second, Network: "host"},
		prewarm:    []string{"javascript"},
		addTools:   addQCode,
	}
}

type qcodeArguments struct {
	Code    string  `json:"code"`
	Timeout float64 `json:"timeout"`
}

type qcodeReply struct {
	Success bool   `json:"success"`
	Output  string `json:"output"`
	Error   string `json:"error,omitempty"`
	// Stderr is an addition, so that a warning of a program that succeeds is not lost.
	Stderr        string `json:"stderr,omitempty"`
	ExecutionTime int64  `json:"executionTime"`
}

func addQCode(server *mcp.Server, runner *sandpit.Runner) error {
	tool.Tool[qcodeArguments]{
		Name: "execute_javascript",
		Description: describe("Run JavaScript on Node.js, with require, import and top-level await, "+
			"and return what it prints.", runner),
		Input: schema.Object([]string{"code"},
			schema.Field("code", "string", "The JavaScript code."),
			schema.Field("timeout", "number", "Run time in milliseconds, in place of the default.")),
		Annotations: tool.RunAnnotations(runner.Policy()),
		Verbatim:    true,
		Refuse:      func(message string, _ []string) *mcp.CallToolResult { return qcodeReply{Error: message}.result() },
		Call: func(ctx context.Context, in *qcodeArguments, _ []string) *mcp.CallToolResult {
			request := sandpit.Request{Language: "javascript", Code: in.Code, TimeoutMS: schema.RoundUp(in.Timeout)}
			result := run(ctx, runner, request)
			reply := qcodeReply{
				Success: result.Status == sandpit.StatusOK, Output: result.Stdout,
				ExecutionTime: int64(math.Ceil(result.DurationMS)),
			}
			if reply.Success {
				reply.Stderr = result.Stderr
			} else {
				reply.Error = joinToFit(result.Error, result.Stderr)
			}
			return reply.result()
		},
	}.AddTo(server)
	return nil
}

func (r qcodeReply) result() *mcp.CallToolResult {
	const fields = 256
	share := tool.Share(tool.MaxReply-fields, nestedSize(r.Output), nestedSize(r.Error), nestedSize(r.Stderr))
	r.Output, r.Error, r.Stderr = cutNested(r.Output, share), cutNested(r.Error, share), cutNested(r.Stderr, share)
	return tool.Text(encode(r))
}

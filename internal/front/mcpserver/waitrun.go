package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// defaultWaitMS is within the minute after which most clients give up.
const defaultWaitMS = 30_000

// runningAdvice is a note of each reply with that status.
const runningAdvice = "it goes on in the background; call wait_run with this id for more output and the result, or to stop it"

type waitRunArguments struct {
	ID     string `json:"id"`
	WaitMS *int64 `json:"wait_ms"`
	Stop   bool   `json:"stop"`
}

func (s *service) waitRunTool() tool.Tool[waitRunArguments] {
	return tool.Tool[waitRunArguments]{
		Name: "wait_run", Title: "Wait for a run",
		Description: "Wait for a call of run_code or run_tests that replied with status running. " +
			"Returns the output since the last reply, and the result once there is one.",
		Input: schema.Object([]string{"id"},
			schema.Field("id", "string", "The id in that reply."),
			schema.Field("wait_ms", "integer", fmt.Sprintf("The longest to wait, in milliseconds. Default %d.", defaultWaitMS)).
				WithZero(),
			schema.Field("stop", "boolean", "End the program now. Its session stays. Default false.")),
		// It can end only a program that the same caller was allowed to start.
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
		Meta:        mcp.Meta{maxResultSize: maxHalf},
		Call:        s.waitRun, Refuse: refuse,
	}
}

func (s *service) waitRun(ctx context.Context, in *waitRunArguments, notes []string) *mcp.CallToolResult {
	request := sandpit.WaitRequest{ID: in.ID, WaitMS: *cmp.Or(in.WaitMS, new(int64(defaultWaitMS))), Stop: in.Stop}
	// The result's status and error say all that the error does.
	result, tests, _ := s.runnerFor(ctx).WaitRun(ctx, request)
	if tests != nil {
		tests.Notes = append(tests.Notes, notes...)
		var asked sandpit.TestRequest
		for i := range tests.Cases {
			asked.MaxOutput = max(asked.MaxOutput, leastMaxOutput(&tests.Cases[i].Result))
		}
		return testsReply(tests, &asked, clientOf(ctx).halfRoom(asked.MaxOutput > schema.DefaultMaxOutput))
	}
	result.Notes = append(result.Notes, notes...)
	return s.runReply(ctx, result, leastMaxOutput(result) > schema.DefaultMaxOutput)
}

// leastMaxOutput is the usual max_output, or as much more as the result shows that its request asked for.
func leastMaxOutput(result *sandpit.Result) int {
	return max(schema.DefaultMaxOutput,
		utf8.RuneCountInString(result.Stdout), utf8.RuneCountInString(result.Stderr), utf8.RuneCount(result.Result))
}

// Package mcpserver offers a Runner as MCP tools, and shapes the replies for
// the clients that people use: some show a model only the text and others only
// the structured half, so each is complete alone.
package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const instructions = "Sandpit runs code in a sandbox. Use run_code to calculate, analyse data, convert files, " +
	"draw charts and try code out, and run_tests to check a program against inputs and expected outputs."

// New returns a server with Sandpit's own tools. It returns at once: pools
// fill in the background, and only tools/list waits to learn what the host has.
func New(runner *sandpit.Runner) *mcp.Server {
	runner.Prewarm("python", "javascript")
	s := &service{runner: runner, policy: runner.Policy()}
	server := tool.NewServer("sandpit", instructions, tool.MaxCalls(s.policy.Concurrency))
	s.runCodeTool().AddTo(server)
	s.runTestsTool().AddTo(server)
	s.readFileTool().AddTo(server)
	s.closeSessionTool().AddTo(server)
	s.listLanguagesTool().AddTo(server)
	server.AddReceivingMiddleware(s.describeHost, embedAudio)
	return server
}

type service struct {
	runner *sandpit.Runner
	policy sandpit.Policy
	tier   tierCache
}

// runnerFor returns the runner for whatever belongs to a caller: runs, files and sessions.
func (s *service) runnerFor(ctx context.Context) *sandpit.Runner {
	return tool.RunnerFor(ctx, s.runner)
}

func readOnly() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
}

// Package mcpserver offers a Runner as MCP tools, and shapes the replies for
// the clients that people use: some show a model only the text and others only
// the structured half, so each is complete alone.
package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

// purpose is the first line of the instructions, and all that Codex shows a model until it searches for tools.
const purpose = "Sandpit runs Python, JavaScript, Bash and other code in a sandbox. Use its run_code to calculate, " +
	"analyse data, convert files, draw charts and try code out."

// usage is for clients that show the instructions and hide the tools. Others show no instructions,
// so the tools' descriptions say all this too.
const usage = `Call run_code with language and code. It returns the output, pictures and the files that the program made. ` +
	`Pass session "new", then the session that comes back, to keep variables and files between calls. ` +
	`For a job that may pass a minute, set timeout_ms and wait_ms, then call wait_run. ` +
	`run_tests checks a program against inputs and expected outputs. Sandpit's read_file fetches a run's files and cut output.`

// Claude Code reads these keys of a tool's _meta.
const (
	// alwaysLoad shows the tool to the model without a search.
	alwaysLoad = "anthropic/alwaysLoad"
	// maxResultSize keeps a reply of up to so many characters from being replaced with a preview.
	maxResultSize = "anthropic/maxResultSizeChars"
)

// New returns a server with Sandpit's own tools. It returns at once: pools
// fill in the background, and only tools/list waits to learn what the host has.
func New(runner *sandpit.Runner) *mcp.Server {
	runner.Prewarm("python", "javascript")
	s := &service{runner: runner, policy: runner.Policy()}
	instructions := purpose + "\n" + usage + "\n" + tool.Surroundings(s.policy)
	server := tool.NewServer("sandpit", instructions, tool.MaxCalls(s.policy.Concurrency))
	s.runCodeTool().AddTo(server)
	s.runTestsTool().AddTo(server)
	s.waitRunTool().AddTo(server)
	s.readFileTool().AddTo(server)
	s.closeSessionTool().AddTo(server)
	s.listLanguagesTool().AddTo(server)
	server.AddReceivingMiddleware(s.describeHost, nameClient, embedAudio)
	tool.Audit(server, runner)
	return server
}

type service struct {
	runner *sandpit.Runner
	policy sandpit.Policy
	tier   tierCache
}

// runnerFor returns the runner for whatever belongs to a caller: runs, files and sessions.
func (s *service) runnerFor(ctx context.Context) *sandpit.Runner {
	return engine.With(tool.RunnerFor(ctx, s.runner), func(o *engine.Options) { o.CollapseRedraws, o.OnlyNewOutput = true, true })
}

func readOnly() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
}

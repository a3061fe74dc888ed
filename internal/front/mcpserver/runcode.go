package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

const runCodeDescription = `Run a program in a sandbox and return its output, its result and the files it made.
- Each call starts fresh. To keep variables and files between calls, pass session "new", then the id that comes back.
- The value of a final bare expression is the result (Python; in a session also JavaScript and TypeScript).
- Python takes notebook code too: !command, %magics, display() and top-level await.
- Charts (matplotlib, Plotly, Altair) and image files written to the working folder come back as pictures. ` +
	`Sandpit's read_file fetches other files and cut output.`

// runCodeTool has no output schema, because a reply with images has no structured half.
func (s *service) runCodeTool() tool.Tool[sandpit.Request] {
	input := schema.Request(s.policy)
	for _, name := range []string{"cases", "test_code", "checker", "interactor"} {
		input.Misplaced[name] = "run_code checks no output; call run_tests with " + name
	}
	for _, name := range []string{"expected_stdout", "expected_result", "call"} {
		input.Misplaced[name] = "run_code has no cases; call run_tests with cases, each with its " + name
	}
	return tool.Tool[sandpit.Request]{
		Name: "run_code", Title: "Run code", Description: runCodeDescription,
		Input:       input,
		Annotations: tool.RunAnnotations(s.policy),
		Meta:        mcp.Meta{alwaysLoad: true, maxResultSize: maxHalf},
		Call:        s.runCode, Refuse: refuse,
	}
}

func inlineLimit(requested int) int {
	return min(cmp.Or(requested, schema.DefaultMaxOutput), tool.MaxReply/2)
}

func (s *service) runCode(ctx context.Context, request *sandpit.Request, notes []string) *mcp.CallToolResult {
	runner := engine.With(s.runnerFor(ctx), func(o *engine.Options) { o.Echo = true })
	request.MaxOutput = inlineLimit(request.MaxOutput)
	// The result's status and error say all that the error does.
	result, _ := runner.Run(ctx, *request)
	result.Notes = append(result.Notes, notes...)
	return s.runReply(ctx, result, request.MaxOutput > schema.DefaultMaxOutput)
}

// runReply takes askedForMore as halfRoom does.
func (s *service) runReply(ctx context.Context, result *sandpit.Result, askedForMore bool) *mcp.CallToolResult {
	room := clientOf(ctx).halfRoom(askedForMore)
	files, unlisted := withoutToolFolders(result.Files)
	list := listFiles(files, min(room/3, minTextRoom/2))
	var ours []string
	if result.Status == sandpit.StatusRunning {
		ours = append(ours, runningAdvice)
	}
	if unlisted != "" {
		ours = append(ours, unlisted)
	}
	if unlisted != "" || list.groups != nil {
		ours = append(ours, fmt.Sprintf(`read_file with the id %s lists any folder, such as ".", and reads any file`, result.ID))
	}
	media := s.attachMedia(ctx, result.ID, files, list.files)
	result.Files, result.Notes = list.files, slices.Concat(ours, result.Notes, media.notes)
	fit(result, min(room, tool.MaxReply-media.size)-list.size())
	if media.content == nil {
		return reply(result.Status, resultText(result, list.groups), structured(result, list.groups))
	}
	// Codex drops images that come beside a structured half.
	answer := reply(result.Status, resultText(result, list.groups), nil)
	answer.Content = append(answer.Content, media.content...)
	return answer
}

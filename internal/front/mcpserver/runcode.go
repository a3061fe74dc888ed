package mcpserver

import (
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

const runCodeDescription = `Run a program in a sandbox and return its output, its result and the files it made.
- Each call starts fresh. To keep variables and files between calls, pass session "new", then the id that comes back.
- The value of a final bare expression is the result (Python; in a session also JavaScript and TypeScript).
- Plots (plt.show()) and image or sound files written to the working folder come back as pictures and audio. ` +
	`read_file fetches other files and cut output.`

// runCodeTool has no output schema, because a reply with images has no structured half.
func (s *service) runCodeTool() tool.Tool[sandpit.Request] {
	input := schema.Request(s.policy)
	input.Misplaced = map[string]string{
		"cases":           "run_code checks no output; call run_tests with cases",
		"expected_stdout": "run_code checks no output; call run_tests with cases, each with its expected_stdout",
	}
	return tool.Tool[sandpit.Request]{
		Name: "run_code", Title: "Run code", Description: runCodeDescription,
		Input:       input,
		Annotations: tool.RunAnnotations(s.policy),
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

	media, size := s.attachMedia(ctx, result)
	if len(media) == 0 {
		unlisted := fit(result, (tool.MaxReply-maxLine)/2)
		text := resultText(result, unlisted)
		noteUnlisted(result, unlisted)
		return reply(result.Status, text, withAllDigits(*result))
	}
	// Codex drops images that come beside a structured half.
	unlisted := fit(result, tool.MaxReply-size)
	answer := reply(result.Status, resultText(result, unlisted), nil)
	answer.Content = append(answer.Content, media...)
	return answer
}

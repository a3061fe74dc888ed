package mcpserver

import (
	"cmp"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/mcpserver/tool"
)

const defaultMaxOutput = 10_000

const runCodeDescription = `Run a program in a sandbox and return its output, its result and the files it made.
- Each call starts fresh. To keep variables and files between calls, pass session "new", then the id that comes back.
- The value of a final bare expression is the result (Python; in a session also JavaScript and TypeScript).
- Plots (plt.show()) and image or sound files written to the working folder come back as pictures and audio. read_file fetches other files and cut output.`

// runCodeTool has no output schema, because a reply with images has no structured half.
func (s *service) runCodeTool() tool.Tool[sandpit.Request] {
	properties := append(s.programProperties(),
		tool.Field("session", "string", `"new" starts a session that keeps variables, files and background processes. Afterwards pass the id that it returned. Leave it out for a single run.`))
	input := tool.Object([]string{"language", "code"}, properties...)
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

// programProperties are the arguments that run_code and run_tests share. The
// descriptions state defaults and bounds, since Codex drops those keywords.
func (s *service) programProperties() []tool.Property {
	text := tool.Schema{Type: "string"}
	file := tool.Object([]string{"path", "content"},
		tool.Field("path", "string", "Relative to the working folder."),
		tool.Field("content", "string", "The file's text, or its bytes in base64."),
		tool.Choice("encoding", []string{"utf-8", "base64"}, "Default utf-8."),
		tool.Field("executable", "boolean", "Set the execute permission. Default false."))
	return []tool.Property{
		tool.Field("language", "string", "An id or alias, such as python, javascript, bash or cpp."),
		tool.Field("code", "string", "The whole program."),
		tool.Field("stdin", "string", "Standard input. Without it the program reads end of input at once."),
		tool.Array("args", text, "Command-line arguments."),
		{Name: "params", Schema: tool.Schema{Type: "object", Open: true,
			Description: "Python, JavaScript, TypeScript: call the program's handler or main function with this object, and return its value as the result."}},
		tool.Array("dependencies", text, `Packages to add to those inferred from imports, or to pin, such as "pandas==2.2.3" or "lodash@4". Rust crates must be listed. In bash they are PyPI's, or npm's with "npm:".`),
		tool.Array("files", file, "Files to put in the working folder first. Source files among them can be imported, or are compiled with the code."),
		tool.Field("timeout_ms", "integer", fmt.Sprintf("Run time in milliseconds, not counting installs and builds. Default %d, at most %d.",
			s.policy.Timeout.Milliseconds(), s.policy.MaxTimeout.Milliseconds())),
		tool.Field("memory_mb", "integer", fmt.Sprintf("Memory in MiB. Default and at most %d.", s.policy.Memory>>20)),
		tool.Field("max_output", "integer", fmt.Sprintf("Characters of each stream, and of the result, to return inline. Default %d.", defaultMaxOutput)),
	}
}

func inlineLimit(requested int) int { return min(cmp.Or(requested, defaultMaxOutput), tool.MaxReply/2) }

func (s *service) runCode(ctx context.Context, request *sandpit.Request, notes []string) *mcp.CallToolResult {
	ctx = call.With(ctx, func(o *call.Options) { o.Echo = true })
	request.MaxOutput = inlineLimit(request.MaxOutput)
	// The result's status and error say all that the error does.
	result, _ := s.runner.Run(ctx, *request)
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

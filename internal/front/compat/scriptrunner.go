package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// scriptRunner replaces nuwax-ai/run_code_rmcp. Its conventions for entry
// functions and logs are a dialect of the language drivers.
func scriptRunner() *Surface {
	return &Surface{
		serverName: "script_runner",
		defaults:   sandpit.Policy{Timeout: 180 * time.Second, Network: "host"},
		prewarm:    []string{"python"},
		addTools:   addScriptRunner,
	}
}

// Script is the arguments of script-runner's tools.
type Script struct {
	Code   string          `json:"code"`
	Params json.RawMessage `json:"params,omitempty"`
}

// ScriptReply is the JSON that script-runner's tools return.
type ScriptReply struct {
	Logs    []string        `json:"logs"`
	Result  json.RawMessage `json:"result"`
	Error   *string         `json:"error"`
	Success bool            `json:"success"`
	// Stderr is an addition: a failure's stack trace, which is no log entry.
	Stderr string `json:"stderr,omitempty"`
}

func addScriptRunner(server *mcp.Server, runner *sandpit.Runner) error {
	for _, t := range []struct{ language, what string }{
		{"javascript", "Run JavaScript on Deno and call its main function, or else handler, with params."},
		{"typescript", "Run TypeScript on Deno and call its main function, or else handler, with params."},
		{"python", "Run Python and call its handler function, or else main, with params."},
	} {
		tool.Tool[Script]{
			Name:        "run_" + t.language,
			Description: describe(t.what+" The reply is JSON with logs, result, error and success.", runner),
			Input: schema.Object([]string{"code"},
				schema.Field("code", "string", "The script."),
				schema.Field("params", "", "Any JSON value, usually an object, for the entry function.")),
			Annotations: tool.RunAnnotations(runner.Policy()),
			Verbatim:    true,
			Refuse: func(message string, _ []string) *mcp.CallToolResult {
				return ScriptReply{Error: &message}.result()
			},
			Call: func(ctx context.Context, script *Script, _ []string) *mcp.CallToolResult {
				reply, _ := runScript(ctx, runner, t.language, *script, tool.MaxReply)
				return reply.result()
			},
		}.AddTo(server)
	}
	return nil
}

// RunScript runs a script in "javascript", "typescript" or "python".
func RunScript(ctx context.Context, runner *sandpit.Runner, language string, script Script) (ScriptReply, sandpit.Status) {
	return runScript(ctx, runner, language, script, engine.MaxOutputBytes)
}

func runScript(
	ctx context.Context, runner *sandpit.Runner, language string, script Script, logRoom int,
) (ScriptReply, sandpit.Status) {
	logs := &logBuffer{room: logRoom}
	runner = engine.With(tool.RunnerFor(ctx, runner), func(o *engine.Options) {
		o.Dialect, o.Log, o.KeepNothing, o.Compat = lang.DialectScriptRunner, logs.add, true, true
	})
	// The result's status and error say all that the error does.
	result, _ := runner.Run(ctx, sandpit.Request{Language: language, Code: script.Code, Params: script.Params})

	reply := ScriptReply{Success: result.Status == sandpit.StatusOK, Result: parseReturned(result.Result)}
	// What was written around print and console, by a child process for one, follows their entries.
	logs.addLines(result.Stdout)
	if reply.Success {
		logs.addLines(result.Stderr)
	} else {
		if result.Status == sandpit.StatusTimeout && !strings.Contains(result.Error, "timed out") {
			result.Error = "timed out: " + result.Error
		}
		reply.Error, reply.Stderr = &result.Error, result.Stderr
	}
	reply.Logs = logs.entries()
	return reply, result.Status
}

// parseReturned gives a string that holds JSON as that JSON.
func parseReturned(value json.RawMessage) json.RawMessage {
	if text, ok := jsonscan.Unquote(value); ok && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return value
}

// result cuts the logs to fit. It never cuts the result, which a workflow would then take for whole.
func (r ScriptReply) result() *mcp.CallToolResult {
	const minLogRoom = 1 << 10
	logs := r.Logs
	r.Logs, r.Stderr = nil, cutNested(r.Stderr, tool.MaxReply/4)
	if tool.Size(encode(r)) > tool.MaxReply-minLogRoom {
		r.Error = new(fmt.Sprintf("the result has %d bytes and does not fit in a reply of 1 MiB; return less", len(r.Result)))
		r.Result, r.Success = nil, false
	}
	buffer := &logBuffer{room: tool.MaxReply - tool.Size(encode(r))}
	for _, entry := range logs {
		buffer.add(entry)
	}
	r.Logs = buffer.entries()
	return tool.Text(encode(r))
}

// RunScriptOverMCP is RunScript through an MCP client and this surface's server, both in this process.
func RunScriptOverMCP(
	ctx context.Context, runner *sandpit.Runner, language string, script Script,
) (reply ScriptReply, status sandpit.Status, err error) {
	// The reply does not tell a script's failure from a missing runtime.
	observed := make(chan sandpit.Status, 1)
	runner = engine.With(runner, func(o *engine.Options) {
		o.Observe = func(e engine.Event) { observed <- sandpit.Status(e.Status) }
	})
	server := tool.NewServer(ScriptRunner, "", 1)
	if err := addScriptRunner(server, runner); err != nil {
		return reply, status, err
	}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return reply, status, err
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "run_code_rmcp"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return reply, status, err
	}
	defer session.Close()
	answer, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "run_" + language, Arguments: script})
	if err != nil {
		return reply, status, err
	}
	select {
	case status = <-observed:
	default:
		status = sandpit.StatusRefused
	}
	err = json.Unmarshal([]byte(answer.Content[0].(*mcp.TextContent).Text), &reply)
	return reply, status, err
}

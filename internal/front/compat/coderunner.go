package compat

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// codeRunner replaces npm's mcp-server-code-runner.
func codeRunner() *Surface {
	return &Surface{
		serverName: "Code Runner",
		defaults:   sandpit.Policy{Timeout: 10 * time.Minute, Network: "host"},
		prewarm:    []string{"python", "javascript"},
		addTools:   addCodeRunner,
	}
}

type codeRunnerArguments struct {
	Code       string `json:"code"`
	LanguageID string `json:"languageId"`
}

func addCodeRunner(server *mcp.Server, runner *sandpit.Runner) error {
	table, err := toolchain.Load(runner.Policy().LanguageTable)
	if err != nil {
		return err
	}
	tool.Tool[codeRunnerArguments]{
		Name:        "run-code",
		Description: describe("Run a snippet of code and return what it prints.", runner),
		Input: schema.Object([]string{"code", "languageId"},
			schema.Field("code", "string", "The code."),
			// Code Runner's one id that is only an alias here.
			schema.Choice("languageId", append(table.IDs(), "shellscript"), "The code's language.")),
		Annotations: tool.RunAnnotations(runner.Policy()),
		Verbatim:    true,
		Refuse:      func(message string, _ []string) *mcp.CallToolResult { return tool.Failure("Error: " + message) },
		Call: func(ctx context.Context, in *codeRunnerArguments, _ []string) *mcp.CallToolResult {
			if in.Code == "" {
				return tool.Failure("Code is required.")
			}
			result := run(ctx, runner, sandpit.Request{Language: in.LanguageID, Code: in.Code})
			if result.Status != sandpit.StatusOK {
				return tool.Failure(joinToFit("Error: "+result.Error, result.Stdout, result.Stderr))
			}
			return tool.Text(joinToFit(result.Stdout, result.Stderr))
		},
	}.AddTo(server)
	return nil
}

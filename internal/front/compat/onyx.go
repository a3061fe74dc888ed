package compat

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
)

// onyx replaces avd1729/Onyx, with the limits and images of its containers.
func onyx() *Surface {
	return &Surface{
		serverName: "onyx",
		defaults: sandpit.Policy{
			Isolation: tiers.PreferContainer, Network: "none",
			Timeout: 10 * time.Second, CPUs: 0.5, Memory: 256 << 20, Processes: 64,
			Images: map[string]string{
				"python": "python:3.11", "java": "openjdk:17", "c": "gcc:12", "cpp": "gcc:12",
				"javascript": "node:20", "rust": "rust:1.79",
			},
		},
		addTools: addOnyx,
	}
}

type onyxArguments struct {
	Language     string   `json:"language"`
	Code         string   `json:"code"`
	Stdin        string   `json:"stdin"`
	Dependencies []string `json:"dependencies"`
}

func addOnyx(server *mcp.Server, runner *sandpit.Runner) error {
	const failed = "execution failed: "
	languages := []string{"python", "java", "c", "cpp", "js", "rust"}
	tool.Tool[onyxArguments]{
		Name:        "run_code",
		Description: describe("Run a program and return what it prints.", runner),
		Input: schema.Object([]string{"language", "code"},
			schema.Field("language", "string", "One of "+strings.Join(languages, ", ")+"."),
			schema.Field("code", "string", "The whole program."),
			schema.Field("stdin", "string", "Standard input."),
			schema.Array("dependencies", schema.Schema{Type: "string"}, "Packages to install.")),
		Annotations: tool.RunAnnotations(runner.Policy()),
		Verbatim:    true,
		Refuse:      func(message string, _ []string) *mcp.CallToolResult { return tool.Failure(failed + message) },
		Call: func(ctx context.Context, in *onyxArguments, _ []string) *mcp.CallToolResult {
			if !slices.Contains(languages, in.Language) {
				return tool.Failure(fmt.Sprintf("unsupported language: %.100s", in.Language))
			}
			request := sandpit.Request{Language: in.Language, Code: in.Code, Stdin: in.Stdin, Dependencies: in.Dependencies}
			result := run(ctx, runner, request)
			// Onyx adds this newline also after a stdout that ends with one.
			if result.Stdout != "" && result.Stderr != "" {
				result.Stdout += "\n"
			}
			switch result.Status {
			case sandpit.StatusOK:
				return tool.Text(joinToFit(result.Stdout, result.Stderr))
			case sandpit.StatusTimeout:
				result.Error = fmt.Sprintf("execution timed out after %s", runner.Policy().Timeout)
			}
			return tool.Failure(joinToFit(failed+result.Error, result.Stdout, result.Stderr))
		},
	}.AddTo(server)
	return nil
}

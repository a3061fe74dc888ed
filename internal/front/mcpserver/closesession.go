package mcpserver

import (
	"context"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

type closeSessionArguments struct {
	Session string `json:"session"`
}

func (s *service) closeSessionTool() tool.Tool[closeSessionArguments] {
	return tool.Tool[closeSessionArguments]{
		Name: "close_session", Title: "Close a session",
		Description: "End a session of run_code and discard its variables, files and processes. " +
			"A session also ends by itself after " + formatDuration(s.policy.SessionIdle) + " without a call.",
		Input:       schema.Object([]string{"session"}, schema.Field("session", "string", "The id that run_code returned.")),
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)},
		Refuse:      refuse,
		Call: func(ctx context.Context, in *closeSessionArguments, notes []string) *mcp.CallToolResult {
			if err := s.runnerFor(ctx).CloseSession(ctx, in.Session); err != nil {
				return refuseError(err, notes)
			}
			var p page
			p.fact("closed", in.Session)
			p.notes(notes)
			return reply(sandpit.StatusOK, p.String(), struct {
				Status sandpit.Status `json:"status"`
				Closed string         `json:"closed"`
				Notes  []string       `json:"notes,omitempty"`
			}{sandpit.StatusOK, in.Session, notes})
		},
	}
}

// formatDuration writes a duration without its zero parts: 30m, not 30m0s.
func formatDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

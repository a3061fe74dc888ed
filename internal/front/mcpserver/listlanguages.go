package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

func (s *service) listLanguagesTool() tool.Tool[struct{}] {
	return tool.Tool[struct{}]{
		Name: "list_languages", Title: "List languages",
		Description: "List the languages that this server can run, with versions and aliases, " +
			"and how the user can add each missing one.",
		Input:       schema.Object(nil),
		Annotations: readOnly(),
		Refuse:      refuse,
		Call:        s.listLanguages,
	}
}

func (s *service) listLanguages(ctx context.Context, _ *struct{}, notes []string) *mcp.CallToolResult {
	languages := s.runner.Languages(ctx)
	var available, missing strings.Builder
	for _, l := range languages {
		name := l.ID
		if len(l.Aliases) > 0 {
			name += " (" + strings.Join(l.Aliases, ", ") + ")"
		}
		if l.Available {
			fmt.Fprintln(&available, strings.TrimSpace(name+" "+l.Version))
		} else {
			fmt.Fprintf(&missing, "%s: %s\n", name, l.Hint)
		}
	}
	var p page
	p.notes(notes)
	p.section("available", available.String())
	p.section("not available", missing.String())
	return reply(sandpit.StatusOK, p.String(), struct {
		Languages []sandpit.LanguageInfo `json:"languages"`
		Notes     []string               `json:"notes,omitempty"`
	}{languages, notes})
}

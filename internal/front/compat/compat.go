// Package compat offers the MCP surfaces of the tools that Sandpit replaces,
// so that their users change one command and nothing else. Each is a thin
// adapter over the Runner, in a file of its own.
package compat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

// The values of --compat.
const (
	ScriptRunner = "script-runner"
	CodeRunner   = "code-runner"
	QCode        = "qcode"
	Onyx         = "onyx"
)

// Names returns the values of --compat.
func Names() []string { return []string{ScriptRunner, CodeRunner, QCode, Onyx} }

// A Surface is one replaced tool.
type Surface struct {
	// serverName is what the original calls itself.
	serverName string
	// defaults are the original's limits and network.
	defaults sandpit.Policy
	prewarm  []string
	addTools func(*mcp.Server, *sandpit.Runner) error
}

// Lookup returns the surface that --compat names.
func Lookup(name string) (*Surface, error) {
	switch name {
	case ScriptRunner:
		return scriptRunner(), nil
	case CodeRunner:
		return codeRunner(), nil
	case QCode:
		return qcode(), nil
	case Onyx:
		return onyx(), nil
	}
	return nil, fmt.Errorf("--compat: %q is not one of %s", name, strings.Join(Names(), ", "))
}

// Policy fills what the operator left unset with the original's defaults.
func (s *Surface) Policy(p sandpit.Policy) sandpit.Policy {
	// An operator who lists hosts wants those alone.
	if p.AllowHosts == nil {
		p.Network = cmp.Or(p.Network, s.defaults.Network)
	}
	if p.Timeout == 0 {
		p.Timeout = min(s.defaults.Timeout, cmp.Or(p.MaxTimeout, s.defaults.Timeout))
	}
	p.Isolation = cmp.Or(p.Isolation, s.defaults.Isolation)
	p.Memory = cmp.Or(p.Memory, s.defaults.Memory)
	p.Processes = cmp.Or(p.Processes, s.defaults.Processes)
	p.CPUs = cmp.Or(p.CPUs, s.defaults.CPUs)
	images := maps.Clone(s.defaults.Images)
	if images != nil {
		maps.Copy(images, p.Images)
		p.Images = images
	}
	return p
}

// Server returns the surface's tools, on a Runner that was opened with its Policy.
func (s *Surface) Server(runner *sandpit.Runner) (*mcp.Server, error) {
	runner.Prewarm(s.prewarm...)
	server := tool.NewServer(s.serverName, "", tool.MaxCalls(runner.Policy().Concurrency))
	tool.Audit(server, runner)
	return server, s.addTools(server, runner)
}

// run returns as much output as a reply can hold, and keeps no files.
func run(ctx context.Context, runner *sandpit.Runner, request sandpit.Request) *sandpit.Result {
	request.MaxOutput = tool.MaxReply
	runner = engine.With(tool.RunnerFor(ctx, runner), func(o *engine.Options) { o.KeepNothing, o.Compat = true, true })
	// The result's status and error say all that the error does.
	result, _ := runner.Run(ctx, request)
	return result
}

// joinToFit joins the parts that are not empty, each on its own line, and cuts
// the long ones so that a flood on one stream does not push out the other.
func joinToFit(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	sizes := make([]int, len(parts))
	for i, part := range parts {
		sizes[i] = tool.Size(part)
	}
	share := tool.Share(tool.MaxReply-2*len(parts), sizes...)
	var text strings.Builder
	for i, part := range parts {
		if i > 0 && !strings.HasSuffix(parts[i-1], "\n") {
			text.WriteByte('\n')
		}
		text.WriteString(tool.Cut(part, share))
	}
	return text.String()
}

// encode returns value as JSON text, for a reply that is JSON inside a text block.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// Replies hold strings, numbers and JSON that the Runner has checked.
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// nestedSize is the room that text takes in such a reply, where it is escaped twice.
func nestedSize(text string) int {
	size := len(`\"\"`) + tool.Size(text)
	// The second pass escapes each backslash and quote that the first one wrote.
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			size += 2
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			size++
		}
	}
	return size
}

// cutNested is tool.Cut by nestedSize.
func cutNested(text string, room int) string {
	cut := text
	for limit, size := tool.Size(text), nestedSize(text); size > room && cut != ""; size = nestedSize(cut) {
		limit = int(float64(limit) * float64(room) / float64(size) * 0.99)
		cut = tool.Cut(text, limit)
	}
	return cut
}

func describe(what string, runner *sandpit.Runner) string {
	policy := runner.Policy()
	if !policy.NoInstall {
		what += " Imported packages are installed automatically."
	}
	return fmt.Sprintf("%s Each call starts fresh and runs for at most %g s.\n%s",
		what, policy.Timeout.Seconds(), tool.Surroundings(policy))
}

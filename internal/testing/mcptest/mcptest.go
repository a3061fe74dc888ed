// Package mcptest connects tests to an MCP server the way a client would.
package mcptest

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/mcpserver/stdio"
)

var update = flag.Bool("update", false, "rewrite the snapshots of tool schemas")

// Client is a session with a server.
type Client struct{ *mcp.ClientSession }

// Connect serves server over Sandpit's stdio transport until the test ends. As
// in Claude Desktop, a message over 1 MiB breaks the connection.
func Connect(t *testing.T, server *mcp.Server, options *mcp.ClientOptions) Client {
	t.Helper()
	return ConnectAs(t, "test", server, options)
}

// ConnectAs is Connect for a client of that name.
func ConnectAs(t *testing.T, name string, server *mcp.Server, options *mcp.ClientOptions) Client {
	t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- stdio.Serve(ctx, server, serverIn, serverOut) }()
	transport := &mcp.IOTransport{Reader: clientIn, Writer: clientOut, MaxLineLength: 1 << 20}
	session, err := mcp.NewClient(&mcp.Implementation{Name: name}, options).Connect(ctx, transport, nil)
	t.Cleanup(func() {
		stop()
		<-served
		serverOut.Close()
		serverIn.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	return Client{session}
}

// Reply is a tool's result with its text blocks joined.
type Reply struct {
	*mcp.CallToolResult
	Text string
}

// Call calls a tool, and fails the test on a protocol error.
func (c Client) Call(t *testing.T, name string, arguments any) Reply {
	t.Helper()
	result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	reply := Reply{CallToolResult: result}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			reply.Text += text.Text
		}
	}
	return reply
}

// Decode reads the structured half into target.
func (r Reply) Decode(t *testing.T, target any) {
	t.Helper()
	data, err := json.Marshal(r.StructuredContent)
	if err != nil || r.StructuredContent == nil || json.Unmarshal(data, target) != nil {
		t.Fatalf("no structured half beside %.300q", r.Text)
	}
}

// MatchSnapshot compares all that a model is told of the tools with the file at
// path, but for the lines of a description that depend on the host.
func (c Client) MatchSnapshot(t *testing.T, path string) {
	t.Helper()
	list, err := c.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range list.Tools {
		tool.Description, _, _ = strings.Cut(tool.Description, "\nLimits of this sandbox")
	}
	var got bytes.Buffer
	encoder := json.NewEncoder(&got)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(list.Tools); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
		t.Errorf("%s differs (%v). Released tools and arguments must stay; "+
			"for an addition, run this test with -update.\n%s", path, err, diff)
	}
}

package httpserver_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

var revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}

func (s *server) connect(revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	s.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(s.t.Context(),
		&mcp.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: s.client}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		s.t.Fatalf("%s: %v", revision, err)
	}
	s.t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		s.t.Fatalf("asked for %s and got %s", revision, got)
	}
	return session
}

func TestEveryRevisionRunsCode(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	for _, revision := range revisions {
		result, err := s.connect(revision, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "run_code", Arguments: bash("echo $((6*7))")})
		if err != nil || result.IsError || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, "42") {
			t.Errorf("%s: %+v, %v", revision, result, err)
		}
	}
}

func TestSoundIsAResourceInTheRevisionThatHasNoAudio(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	for revision, want := range map[string]string{"2024-11-05": "*mcp.EmbeddedResource", "2025-03-26": "*mcp.AudioContent"} {
		result, err := s.connect(revision, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "run_code", Arguments: bash("echo RIFF0000WAVE >a.wav")})
		if err != nil || fmt.Sprintf("%T", result.Content[len(result.Content)-1]) != want {
			t.Errorf("%s: %+v, %v", revision, result, err)
		}
	}
}

func TestADisconnectCancelsTheRun(t *testing.T) {
	t.Parallel()
	policy, endless, _ := gate(t)
	s := start(t, policy, httpserver.Options{})
	disconnect := func(send func(context.Context)) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		go send(ctx)
		s.awaitOpen(1)
		cancel()
		s.awaitOpen(0)
	}
	disconnect(func(ctx context.Context) { _, _ = s.client.Do(s.request(ctx, "POST", "/v1/run", endless)) })
	for _, revision := range revisions {
		session := s.connect(revision, nil)
		s.awaitOpen(0)
		disconnect(func(ctx context.Context) {
			_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "run_code", Arguments: endless})
		})
	}
}

func TestMCPGuards(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{MCPOnly: true})
	s.expect(405, "jsonrpc", "GET", "/mcp", nil)
	s.expect(405, "jsonrpc", "DELETE", "/mcp", nil)
	s.expect(404, "", "POST", "/v1/none", nil)
	if routes := s.GuardedRoutes(); !slices.Equal(routes, []string{"POST /mcp"}) {
		t.Errorf("MCPOnly serves %v", routes)
	}
	s.expect(400, "-32700", "POST", "/mcp", "{")
	s.expect(400, `"message":"Accept must contain`, "POST", "/mcp", toolCall("run_code", bash(":")), "Accept: application/json")
	s.expect(403, `},"jsonrpc"`, "POST", "/mcp", "{}", "Origin: https://other.test") // No id lies between those.
	s.expect(400, "-32700", "POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping","params":`+strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000)+"}")

	pings := make([]object, 257)
	for i := range pings {
		pings[i] = object{"jsonrpc": "2.0", "id": i, "method": "ping"}
	}
	s.expect(400, "at most 256", "POST", "/mcp", pings)
	s.expect(200, `"id":255`, "POST", "/mcp", pings[:256])

	pastTheSDKsOwnLimit := bash("wc -c")
	pastTheSDKsOwnLimit["stdin"] = strings.Repeat("a", 5_000_000)
	s.expect(200, "5000000", "POST", "/mcp", toolCall("run_code", pastTheSDKsOwnLimit))
}

func TestAPanicFailsOneCall(t *testing.T) {
	t.Parallel()
	faulty := mcp.NewServer(&mcp.Implementation{Name: "faulty", Version: "1"}, nil)
	faulty.AddTool(&mcp.Tool{Name: "fail", InputSchema: object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		panic("a fault")
	})
	s := start(t, sandpit.Policy{}, httpserver.Options{MCP: only(faulty)})
	s.expect(200, "-32603", "POST", "/mcp", toolCall("fail", object{}))
	if !strings.Contains(s.logged(), "a fault") {
		t.Errorf("the log is %s", s.logged())
	}
}

func TestASubscriptionDoesNotHoldUpADrain(t *testing.T) {
	t.Parallel()
	changing := mcp.NewServer(&mcp.Implementation{Name: "changing", Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}})
	s := start(t, sandpit.Policy{}, httpserver.Options{MCP: only(changing)})
	s.connect("2026-07-28", &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}})
	s.awaitOpen(1)
	s.drain()
	s.await("the server to stop", func() bool { return len(s.done) > 0 })
}

// Package apitest serves an adapter on a real server, for its tests.
package apitest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// The tokens of a Server's two callers, "first" and "second".
const (
	FirstToken  = "token-of-the-first"
	SecondToken = "token-of-the-second"
)

// A Server listens on loopback until its test ends.
type Server struct {
	URL string
	// Drain begins the shutdown.
	Drain context.CancelFunc

	client *http.Client
}

// Start serves an API under a policy. Each change is made to the server's options first.
func Start(t *testing.T, service *api.API, policy sandpit.Policy, changes ...func(*httpserver.Options)) *Server {
	t.Helper()
	tokens := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte("first "+FirstToken+"\nsecond "+SecondToken), 0o600); err != nil {
		t.Fatal(err)
	}
	options := httpserver.Options{
		Listen: "127.0.0.1:0", Runner: sandpittest.Runner(t, policy), TokenFile: tokens, APIs: []*api.API{service},
		MCP: func(runner *sandpit.Runner) (*mcp.Server, error) { return mcpserver.New(runner), nil },
	}
	for _, change := range changes {
		change(&options)
	}
	server, err := httpserver.New(options)
	if err != nil {
		t.Fatal(err)
	}
	ctx, drain := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- server.Serve(ctx) }()
	s := &Server{URL: server.URL(), Drain: drain, client: &http.Client{Transport: new(http.Transport)}}
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		drain()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return s
}

// A Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Decode reads the reply's JSON into value.
func (r Reply) Decode(t *testing.T, value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), value); err != nil {
		t.Fatalf("the reply %d %.400s: %v", r.Status, r.Body, err)
	}
}

// Do sends a body that is nil, a string or a value for JSON, with "Name: value" headers. It sends no token by itself.
func (s *Server) Do(t *testing.T, method, path string, body any, headers ...string) Reply {
	t.Helper()
	var content []byte
	if text, ok := body.(string); ok {
		content = []byte(text)
	} else if body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, bytes.NewReader(content))
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
		return Reply{}
	}
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := s.client.Do(request)
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
		return Reply{}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
	}
	return Reply{response.StatusCode, response.Header, string(data)}
}

// EmptyCache returns a cache folder with no packages. The landlock tier's user can reach it, unlike a plain t.TempDir.
func EmptyCache(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

package httpserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type object = map[string]any

func bash(code string) object { return object{"language": "bash", "code": code} }

// A server is a real one on loopback, with a client of its own.
type server struct {
	*httpserver.Server
	t      testing.TB
	client *http.Client
	url    string
	drain  context.CancelFunc
	done   chan error

	mu  sync.Mutex
	log bytes.Buffer
}

func (s *server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

func (s *server) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func start(t *testing.T, policy sandpit.Policy, options httpserver.Options) *server {
	t.Helper()
	s := &server{t: t, client: &http.Client{Transport: new(http.Transport)}, done: make(chan error, 1)}
	options.Listen = "127.0.0.1:0"
	options.Runner = sandpittest.Runner(t, policy)
	if options.MCP == nil {
		options.MCP = func(runner *sandpit.Runner) (*mcp.Server, error) { return mcpserver.New(runner), nil }
	}
	options.Log = slog.New(slog.NewJSONHandler(s, nil))
	var err error
	if s.Server, err = httpserver.New(options); err != nil {
		t.Fatal(err)
	}
	s.url = s.URL()
	var ctx context.Context
	ctx, s.drain = context.WithCancel(context.Background())
	go func() {
		s.done <- s.Serve(ctx)
		close(s.done)
	}()
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		s.drain()
		if err := <-s.done; err != nil {
			t.Error(err)
		}
	})
	return s
}

// only offers one MCP server under every policy.
func only(server *mcp.Server) func(*sandpit.Runner) (*mcp.Server, error) {
	return func(*sandpit.Runner) (*mcp.Server, error) { return server, nil }
}

type reply struct {
	code   int
	header http.Header
	body   string
	fields object
}

func (r reply) text(field string) string {
	text, _ := r.fields[field].(string)
	return text
}

// request takes a body that is text, a reader or a value for JSON, and "Name: value" headers.
func (s *server) request(ctx context.Context, method, path string, body any, headers ...string) *http.Request {
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case io.Reader:
		content = body
	case string:
		content = strings.NewReader(body)
	default:
		data, _ := json.Marshal(body)
		content = bytes.NewReader(data)
	}
	r, _ := http.NewRequestWithContext(ctx, method, s.url+path, content)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	return r
}

// do sends a request and holds the reply to the OpenAPI description.
func (s *server) do(method, path string, body any, headers ...string) reply {
	s.t.Helper()
	request := s.request(s.t.Context(), method, path, body, headers...)
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Errorf("%s %s: %v", method, path, err)
		return reply{}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	r := reply{code: response.StatusCode, header: response.Header, body: string(data)}
	_ = json.Unmarshal(data, &r.fields)
	if err := describes(method, request.URL.Path, body, r); err != nil {
		s.t.Errorf("%s %s gave %d %.200s, against the OpenAPI description: %v", method, path, r.code, r.body, err)
	}
	return r
}

// expect is do with a check of the status code and of a part of the body.
func (s *server) expect(code int, part, method, path string, body any, headers ...string) reply {
	s.t.Helper()
	r := s.do(method, path, body, headers...)
	if r.code != code || !strings.Contains(r.body, part) {
		s.t.Errorf("%s %s %q: got %d %.400s; want %d with %q", method, path, headers, r.code, r.body, code, part)
	}
	return r
}

func (s *server) await(what string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("still waiting for %s", what)
		}
	}
}

// open returns how many requests the server is handling.
func (s *server) open() (requests int) {
	_, rest, _ := strings.Cut(s.do("GET", "/metrics", nil).body, "\nsandpit_open_requests ")
	if _, err := fmt.Sscan(rest, &requests); err != nil {
		s.t.Fatal(err)
	}
	return requests
}

func (s *server) awaitOpen(requests int) {
	s.t.Helper()
	s.await(fmt.Sprint(requests, " open requests"), func() bool { return s.open() == requests })
}

// gate returns a policy, and a program that under it runs until open is called.
func gate(t *testing.T) (policy sandpit.Policy, program object, open func()) {
	dir, err := os.MkdirTemp("", "gate")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	program = bash(`until [ -e "$1" ]; do sleep 0.05; done; echo through`)
	program["args"] = []string{filepath.Join(dir, "open")}
	policy = sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir}}, Timeout: 3 * time.Minute}
	return policy, program, func() { write(t, filepath.Join(dir, "open"), "") }
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func toolCall(name string, arguments object) object {
	return object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": name, "arguments": arguments}}
}

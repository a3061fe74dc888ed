package mcpserver

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/mcptest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// stepping returns a client, the lines that it gets as progress, and Bash that defines "await NAME", which returns after step(NAME).
func stepping(t *testing.T) (c mcptest.Client, lines <-chan string, prelude string, step func(name string)) {
	dir, err := os.MkdirTemp("", "steps")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	heard := make(chan string, 1000)
	runner := sandpittest.Runner(t, sandpit.Policy{Languages: []string{"bash"}, Mounts: []sandpit.Mount{{Path: dir}}, Timeout: 1 << 40})
	c = mcptest.Connect(t, New(runner), &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { heard <- r.Params.Message },
	})
	return c, heard, "await() { until [ -e " + dir + "/$1 ]; do sleep 0.05; done; }\n", func(name string) {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Error(err)
		}
	}
}

func TestWaitRunGivesEachPartOfTheOutputOnce(t *testing.T) {
	c, _, prelude, step := stepping(t)
	var result sandpit.Result
	var all string
	call := func(name string, arguments map[string]any) mcptest.Reply {
		reply := c.Call(t, name, arguments)
		result = sandpit.Result{}
		reply.Decode(t, &result)
		all += result.Stdout
		return reply
	}
	reply := call("run_code", map[string]any{
		"language": "bash", "wait_ms": 1, "code": prelude + `echo one; await a; printf '1%%\r99%%\n'; await b; echo x >made; echo three`,
	})
	id := result.ID
	if reply.IsError || result.Status != sandpit.StatusRunning || !strings.Contains(reply.Text, "id: "+id) || !strings.Contains(reply.Text, "wait_run") {
		t.Fatalf("got %s", reply.Text)
	}
	for _, next := range []struct{ until, step string }{{"one\n", "a"}, {"99%\n", "b"}} {
		for !strings.HasSuffix(all, next.until) && result.Status == sandpit.StatusRunning {
			call("wait_run", map[string]any{"id": id, "wait_ms": 0})
		}
		step(next.step)
	}
	if reply = call("wait_run", map[string]any{"id": id, "wait_ms": 600000}); all != "one\n99%\nthree\n" || len(result.Files) != 1 {
		t.Errorf("got %q, and last %s", all, reply.Text)
	}
	if reply = c.Call(t, "read_file", map[string]any{"id": id, "path": ":stdout"}); !strings.Contains(reply.Text, "one\n1%\r99%\nthree\n") {
		t.Errorf("got %q", reply.Text)
	}

	call("run_code", map[string]any{"language": "bash", "wait_ms": 1, "code": "sleep 1000"})
	if reply = call("wait_run", map[string]any{"id": result.ID, "stop": true}); reply.IsError || !strings.Contains(result.Error, "stopped") {
		t.Errorf("got %s", reply.Text)
	}
	if reply = call("wait_run", map[string]any{"id": "none"}); !reply.IsError {
		t.Errorf("got %s", reply.Text)
	}
}

func TestProgressHasTheLatestLine(t *testing.T) {
	c, lines, prelude, step := stepping(t)
	code := prelude + `printf 'old\n10%%\r20%%'; await $1`
	var started sandpit.Result
	c.Call(t, "run_code", map[string]any{"language": "bash", "code": code, "args": []string{"wait_run"}, "wait_ms": 1}).Decode(t, &started)
	for name, arguments := range map[string]any{
		"run_code": map[string]any{"language": "bash", "code": code, "args": []string{"run_code"}},
		"wait_run": map[string]any{"id": started.ID, "wait_ms": 600000},
	} {
		go func() {
			for <-lines != "20%" {
			}
			step(name)
		}()
		params := &mcp.CallToolParams{Name: name, Arguments: arguments}
		params.SetProgressToken(name)
		if reply, err := c.CallTool(t.Context(), params); err != nil || !strings.HasPrefix(reply.Content[0].(*mcp.TextContent).Text, "status: ok") {
			t.Errorf("%s: %+v, %v", name, reply, err)
		}
	}
}

//go:build unix

package main

import (
	"bufio"
	"net/http"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/testing/mcptest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestCodeRunnersHTTPTransportServesOnLoopback(t *testing.T) {
	dir := t.TempDir()
	if err := command(t, sandpittest.Binary(t), "link", dir).Run(); err != nil {
		t.Fatal(err)
	}
	cmd := command(t, filepath.Join(dir, "mcp-server-code-runner"), "--transport", "http")
	cmd.Env, cmd.Stderr = append(cmd.Env, "PORT=0"), nil
	log, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(log).ReadString('\n')
	base := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(first)
	if base == "" || base == "http://127.0.0.1:3088" {
		t.Fatalf("the log starts %q", first)
	}

	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: base + "/mcp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if reply := (mcptest.Client{ClientSession: session}).Call(t, "run-code", map[string]any{"languageId": "shellscript", "code": "echo hi"}); reply.Text != "hi\n" {
		t.Errorf("got %q", reply.Text)
	}
	session.Close()
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		request, _ := http.NewRequest(method, base+"/mcp", nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusMethodNotAllowed {
			t.Errorf("%s got %s", method, response.Status)
		}
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

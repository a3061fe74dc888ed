package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

const (
	maxSettingsBytes = 4 << 20
	parentCheckEvery = 100 * time.Millisecond
)

// privateReply is the one line that a private server prints.
type privateReply struct {
	URL       string `json:"url,omitempty"`
	Token     string `json:"token,omitempty"`
	BadPolicy string `json:"bad_policy,omitempty"`
}

// servePrivate serves only the process that started this one, and no longer than that lives:
//
//	stdin   {"memory": ["2GiB"], "env": ["KEY=secret"]}
//	stdout  {"url": "http://127.0.0.1:40123", "token": "..."}, or {"bad_policy": "..."}
//	stdin   one more byte, or its end, stops the server and its programs
//
// Pipes keep the secrets from other users, who can read a command line. It logs nothing, so nobody need read its stderr.
func (a *app) servePrivate(ctx context.Context) error {
	parent, reply := os.Getppid(), json.NewEncoder(a.stdout)
	stdin := bufio.NewReader(io.LimitReader(a.stdin, maxSettingsBytes))
	policy, err := a.privatePolicy(stdin)
	if err != nil {
		_ = reply.Encode(privateReply{BadPolicy: err.Error()})
		return err
	}
	runner, err := a.open(policy)
	if err != nil {
		return err
	}
	token := rand.Text()
	server, err := httpserver.New(httpserver.Options{
		Listen: "127.0.0.1:0", Token: token, Runner: runner, PrivateMetrics: true,
		MCP: func(runner *sandpit.Runner) (*mcp.Server, error) { return surfaceServer("", runner) },
	})
	if err != nil {
		return err
	}
	if err := reply.Encode(privateReply{URL: server.URL(), Token: token}); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = stdin.ReadByte()
		stop()
	}()
	go watchParent(ctx, parent, stop)
	// There is no drain, as nobody is left to take a reply. Main closes the Runner, which ends the programs.
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(context.WithoutCancel(ctx)) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return err
}

func (a *app) privatePolicy(stdin *bufio.Reader) (policy sandpit.Policy, err error) {
	var settings map[string][]string
	line, err := stdin.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &settings) != nil {
		return policy, fmt.Errorf(`--private needs a line of settings of at most %d MiB on standard input, `+
			`such as {} or {"memory": ["2GiB"]}`, maxSettingsBytes>>20)
	}
	if policy, err = a.flags.LoadWith(settings); err != nil {
		return policy, err
	}
	if policy.AuditLog == "/dev/stdout" || policy.AuditLog == "/dev/stderr" {
		return policy, fmt.Errorf("audit-log: nobody reads a private server's %s; name a file", policy.AuditLog)
	}
	return policy, policy.Check()
}

// watchParent calls gone once this process has another parent. The end of stdin does not tell, while a fork of the parent
// holds the pipe. Linux's parent-death signal would come too soon: at the end of the thread that started this process.
func watchParent(ctx context.Context, parent int, gone func()) {
	if runtime.GOOS == "windows" {
		return // It has no fork, and a process keeps its parent's id for good.
	}
	for os.Getppid() == parent && ctx.Err() == nil {
		time.Sleep(parentCheckEvery)
	}
	gone()
}

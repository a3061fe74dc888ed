package livetest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandpit/sandpit"
)

// A ServerDir is a folder for servers' cache and temporary files, so that whatever is in it is theirs.
type ServerDir string

// NewServerDir makes a ServerDir that the user of a root server's programs can enter.
func NewServerDir() (ServerDir, error) {
	dir, err := os.MkdirTemp("", "sandpit-server-")
	if err != nil {
		return "", err
	}
	// Its temporary folder has the mode of /tmp, from which that user can remove its own.
	tmp := ServerDir(dir).Path("tmp")
	return ServerDir(dir), errors.Join(os.Chmod(dir, 0o755), os.Mkdir(tmp, 0o755), os.Chmod(tmp, 0o777|os.ModeSticky))
}

// Path names something in the ServerDir.
func (s ServerDir) Path(parts ...string) string {
	return filepath.Join(string(s), filepath.Join(parts...))
}

// Command runs binary in the ServerDir, with none of the user's own policy. It dies with this process.
func (s ServerDir) Command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SANDPIT_") })
	cmd.Env = append(cmd.Env, "SANDPIT_CONFIG="+os.DevNull, "SANDPIT_CACHE_DIR="+s.Path("cache"), "TMPDIR="+s.Path("tmp"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Build builds this checkout's sandpit command at path.
func Build(ctx context.Context, path string) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/sandpit/sandpit/cmd/sandpit")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

// A Server is a running "sandpit serve".
type Server struct {
	*exec.Cmd
	URL    string
	Client *http.Client
	// Token, when set, goes with each request.
	Token  string
	logged chan struct{}
}

// Serve starts cmd, a "sandpit serve", on a free port. All of its log but the lines for runs goes to log.
func Serve(cmd *exec.Cmd, log io.Writer) (*Server, error) {
	cmd.Env = append(cmd.Env, "SANDPIT_LISTEN=127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(stderr)
	var first struct{ URL string }
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &first) != nil || first.URL == "" {
		_ = cmd.Process.Kill()
		return nil, fmt.Errorf("the server did not start (%w): %s", cmd.Wait(), lines.Text())
	}
	s := At(first.URL)
	s.Cmd, s.logged = cmd, make(chan struct{})
	go func() {
		defer close(s.logged)
		for lines.Scan() {
			if !strings.Contains(lines.Text(), `"level":"INFO"`) {
				fmt.Fprintln(log, "server:", lines.Text())
			}
		}
	}()
	return s, nil
}

// Stop sends the signal and waits for the server's end. The error is that of an exit code other than 0.
func (s *Server) Stop(signal syscall.Signal) error {
	s.Client.CloseIdleConnections()
	_ = s.Process.Signal(signal) // one that has ended already is reported by Wait
	<-s.logged
	return s.Wait()
}

// Do sends one request and returns the reply's body, whatever its status.
func (s *Server) Do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	reply, err := s.Send(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

// Run calls POST /v1/run.
func (s *Server) Run(ctx context.Context, request sandpit.Request) (result sandpit.Result, err error) {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = s.Do(ctx, http.MethodPost, "/v1/run", body)
	}
	if err == nil {
		err = json.Unmarshal(body, &result)
	}
	return result, err
}

// RunTool calls run_code at /mcp.
func (s *Server) RunTool(ctx context.Context, request sandpit.Request) (sandpit.Result, error) {
	arguments, err := json.Marshal(request)
	if err != nil {
		return sandpit.Result{}, err
	}
	body, err := s.Do(ctx, http.MethodPost, "/mcp", []byte(ToolCall("run_code", string(arguments))))
	if err != nil {
		return sandpit.Result{}, err
	}
	var reply struct {
		Result struct{ StructuredContent sandpit.Result }
	}
	_, event, _ := bytes.Cut(body, []byte("data: "))
	if json.Unmarshal(event, &reply) != nil || reply.Result.StructuredContent.Status == "" {
		return sandpit.Result{}, fmt.Errorf("no result in the reply %.300q", body)
	}
	return reply.Result.StructuredContent, nil
}

// ToolCall is the JSON-RPC message that calls a tool.
func ToolCall(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// Metric reads one number from /metrics.
func (s *Server) Metric(ctx context.Context, name string) (value float64, err error) {
	page, err := s.Do(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("reading the metric %s: %w", name, err)
	}
	return value, nil
}

package httpserver_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// asUser is s as another user sees it. A socket belongs to the fsuid of the thread that makes it.
func (s *server) asUser(uid int) *server {
	transport := &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = unix.Setfsuid(uid)
		defer func() { _ = unix.Setfsuid(0) }()
		return net.Dial(network, address)
	}}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &server{t: s.t, url: s.url, client: &http.Client{Transport: transport}}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can be a second user")
	}
}

func TestWithoutATokenOnlyTheServersUserIsLetIn(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	other := s.asUser(4242)
	for _, route := range s.GuardedRoutes() {
		method, path, _ := strings.Cut(strings.ReplaceAll(route, "{id}", "x"), " ")
		other.expect(401, "only the user who started it", method, path, bash(":"), ann)
	}
	other.expect(200, "ok", "GET", "/healthz", nil)
	s.expect(200, `"status":"ok"`, "POST", "/v1/run", bash(":"))

	withToken := start(t, sandpit.Policy{}, httpserver.Options{Token: "token-a"})
	withToken.asUser(4242).expect(200, `"status":"ok"`, "POST", "/v1/run", bash(":"), ann)
}

func TestWhereUsersLookAlikeAServerThatSharesAnythingNeedsAToken(t *testing.T) {
	t.Parallel()
	// Every user that this namespace does not map reads as 65534, like the server.
	inNamespace := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 65534, HostID: os.Geteuid(), Size: 1}},
		}
		return cmd
	}
	if err := inNamespace(exec.Command("true")).Run(); err != nil {
		t.Skip("no user namespaces: ", err)
	}
	// firstLog returns what the server says up to its being ready or its end.
	firstLog := func(args ...string) string {
		s := &server{t: t}
		args = append(args, "--listen=127.0.0.1:0", "--languages=bash", "--cache-dir="+t.TempDir())
		cmd := inNamespace(exec.Command(sandpittest.Binary(t), append([]string{"serve"}, args...)...))
		cmd.Stderr = s
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		s.await("the first log line", func() bool { return strings.Contains(s.logged(), "\n") })
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		return s.logged()
	}
	for _, flag := range []string{"--mount=" + t.TempDir(), "--env=A=b", "--out=" + t.TempDir()} {
		if log := firstLog(flag); !strings.Contains(log, "needs SANDPIT_TOKEN") {
			t.Errorf("%s: %s", flag, log)
		}
	}
	if log := firstLog("--env=A=b", "--token-file="+tokenFile(t, "ann token-a\n")); !strings.Contains(log, "listening") {
		t.Errorf("with a token: %s", log)
	}
	if log := firstLog(); !strings.Contains(log, "listening") || !strings.Contains(log, "every local user") {
		t.Errorf("with nothing shared: %s", log)
	}
}

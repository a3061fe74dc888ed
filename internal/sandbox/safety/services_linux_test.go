package safety

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// serviceRunner has the service my-api, which answers /v1/who for those who have its secret, and redirects /v1/old there.
func serviceRunner(t *testing.T, policy sandpit.Policy) (_ *sandpit.Runner, upstream string) {
	if os.Getenv("SANDPIT_TEST_NESTED") != "" {
		t.Skip("a Runner chooses for itself where its sandboxes start")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/old" {
			http.Redirect(w, r, "/v1/who", http.StatusFound)
		} else {
			fmt.Fprintln(w, r.URL.Path, r.Header.Get("Authorization") == "Bearer hunter2")
		}
	}))
	t.Cleanup(server.Close)
	policy.Services = map[string]sandpit.Service{
		"my-api": {URL: server.URL + "/v1", Headers: map[string]string{"Authorization": "Bearer hunter2"}},
	}
	policy.GuestBinary = sandboxtest.Guest()
	policy.Images = map[string]string{"bash": sandboxtest.Image, "python": sandboxtest.Image}
	return sandpittest.Runner(t, policy), server.URL
}

func prints(t *testing.T, runner *sandpit.Runner, request sandpit.Request, want string) *sandpit.Result {
	t.Helper()
	result, err := runner.Run(t.Context(), request)
	must(t, err)
	if !strings.HasSuffix(result.Stdout, want) {
		t.Fatalf("%s\nprinted %q, want %q\n%s%s", request.Code, result.Stdout, want, result.Stderr, result.Error)
	}
	return result
}

func TestAProgramUsesAServiceWithoutItsSecret(t *testing.T) {
	const answer = "/v1/who true\n"
	call := sandpit.Request{Language: "bash", Code: `env | grep hunter && exit; curl -sSL "$MY_API_URL/old"`}
	for name, policy := range map[string]sandpit.Policy{
		"public":              {Network: "public"},
		"all of localhost":    {AllowHosts: []string{"localhost"}},
		"an operator's proxy": {Network: "host", Env: []string{"http_proxy=http://127.0.0.1:1"}},
	} {
		if traits(t).Confines || policy.Network == "host" {
			t.Run(name, func(t *testing.T) {
				runner, _ := serviceRunner(t, policy)
				prints(t, runner, call, answer)
			})
		}
	}

	runner, upstream := serviceRunner(t, sandpit.Policy{})
	tests, err := runner.RunTests(t.Context(), sandpit.TestRequest{Request: call, Cases: []sandpit.Case{{ExpectedStdout: new(answer)}}})
	if must(t, err); tests.Passed != 1 {
		t.Errorf("as a test case: %+v", tests)
	}
	sandpittest.AwaitWarm(t, runner, "python")
	prints(t, runner, sandpit.Request{Language: "python", Code: `import os, urllib.request
print(urllib.request.urlopen(os.environ["MY_API_URL"] + "/old").read().decode(), end="")`}, answer)
	if traits(t).Confines {
		direct := prints(t, runner, sandpit.Request{Language: "bash", Code: "curl -sS " + upstream}, "")
		if !strings.Contains(direct.Error, "$MY_API_URL") {
			t.Errorf("going straight to the server gave %+v", direct)
		}
	}
}

func TestOnTheHostsLoopbackAServiceIsOneSandboxsAlone(t *testing.T) {
	runner, _ := serviceRunner(t, sandpit.Policy{Network: "host"})
	opened := prints(t, runner, sandpit.Request{Language: "bash", Code: `echo "$MY_API_URL"`, Session: "new"}, "/my_api\n")
	address := strings.TrimSpace(opened.Stdout)
	call := `curl -sS "$MY_API_URL/who"`
	prints(t, runner, sandpit.Request{Language: "bash", Code: call, Session: opened.Session}, "/v1/who true\n")

	// Another program can find the port, and has a password of its own.
	origin := strings.Join(strings.Split(address, "/")[:3], "/")
	guess := `curl -s -o /dev/null -w '%{http_code}' "` + origin + `/${MY_API_URL#http://*/}/who"`
	prints(t, runner, sandpit.Request{Language: "bash", Code: guess}, "404")

	// Another user can read the whole address in a command's arguments.
	if os.Geteuid() != 0 {
		return
	}
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for target, reachable := range map[string]bool{server.URL: true, address + "/who": false} {
		curl := exec.Command("curl", "-qsS", "--noproxy", "*", target)
		curl.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
		if output, err := curl.CombinedOutput(); (err == nil) != reachable {
			t.Errorf("another user asked for %s, and got %q, %v", target, output, err)
		}
	}
}

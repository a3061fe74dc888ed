package httpserver_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func command(t testing.TB, args ...string) *exec.Cmd {
	return exec.Command(sandpittest.Binary(t), append(args, "--isolation", sandpittest.Isolation(), "--cache-dir", sandpittest.CacheDir())...)
}

// launch starts the real binary.
func launch(t testing.TB, args ...string) (*server, *exec.Cmd) {
	t.Helper()
	s := &server{t: t, client: &http.Client{Transport: new(http.Transport)}}
	cmd := command(t, append([]string{"serve"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "SANDPIT_LISTEN=127.0.0.1:0"), s
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	s.await("the first log line", func() bool { return strings.Contains(s.logged(), "\n") })
	var first struct{ URL string }
	if err := json.NewDecoder(strings.NewReader(s.logged())).Decode(&first); err != nil {
		t.Fatal(s.logged())
	}
	s.url = first.URL
	return s, cmd
}

func TestSignalsAndCompat(t *testing.T) {
	t.Parallel()
	file := tokenFile(t, "ann token-a\n")
	s, cmd := launch(t, "--token-file", file, "--compat", "code-runner", "--languages", "bash")
	call := toolCall("run-code", object{"languageId": "shellscript", "code": "echo $((6*7))"})
	s.expect(200, `"text":"42\n"`, "POST", "/mcp", call, ann)

	write(t, file, "bob token-b\n")
	_ = cmd.Process.Signal(syscall.SIGHUP)
	s.await("the reload", func() bool { return strings.Contains(s.logged(), "reloaded") })
	s.expect(401, "", "POST", "/mcp", call, ann)
	s.expect(200, `"text":"42\n"`, "POST", "/mcp", call, bob)

	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, s.logged())
	}
}

func TestAMountDoesNotShowTheTokenFile(t *testing.T) {
	t.Parallel()
	if sandpittest.Isolation() == "none" {
		t.Skip("this needs a sandbox")
	}
	policy, _, _ := gate(t)
	dir := policy.Mounts[0].Path
	write(t, filepath.Join(dir, "other"), "visible")
	s, _ := launch(t, "--token-file", write(t, filepath.Join(dir, "tokens"), "ann token-a\n"), "--mount", dir, "--languages", "bash")
	program := bash(`cat "$1"/*; env`)
	program["args"] = []string{dir}
	// A tier that cannot hide one file refuses the mount, and names the file.
	r := s.do("POST", "/v1/run", program, ann)
	if strings.Contains(r.body, "token-a") || !strings.Contains(r.text("stdout"), "visible") && !strings.Contains(r.text("error"), "/tokens") {
		t.Errorf("got %d %s", r.code, r.body)
	}
}

func TestTheManifestsUseOnlySettingsThatExist(t *testing.T) {
	t.Parallel()
	for file, name := range map[string]string{"base/deployment.yaml": "serve", "batch/job.yaml": "batch"} {
		manifest, _ := os.ReadFile("../../../deploy/kubernetes/" + file)
		help, _ := command(t, name, "--help").Output()
		settings := regexp.MustCompile(`(?:- --|name: SANDPIT_)([\w-]+)`).FindAllSubmatch(manifest, -1)
		if len(settings) < 5 {
			t.Errorf("%s: found only %q", file, settings)
		}
		for _, setting := range settings {
			if flag := " --" + strings.ToLower(strings.ReplaceAll(string(setting[1]), "_", "-")) + " "; !strings.Contains(string(help), flag) {
				t.Errorf("%s: sandpit %s has no%s", file, name, flag)
			}
		}
	}
}

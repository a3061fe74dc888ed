//go:build slow

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// batch runs or resumes the fixture's one batch, and returns its exit code and results.
func (s *fixture) batch(languages string, requests ...any) (code int, results []sandpit.TestResult) {
	var lines strings.Builder
	for _, request := range requests {
		fmt.Fprintln(&lines, encode(request))
	}
	must(s.t, os.WriteFile(s.Path("in.jsonl"), []byte(lines.String()), 0o600))
	cmd := s.command(languages, "batch", s.Path("in.jsonl"), "--output", s.Path("out.jsonl"), "--resume")
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(s.t, err)
	}
	written, err := os.ReadFile(s.Path("out.jsonl"))
	must(s.t, err)
	for line := range strings.Lines(string(written)) {
		var result sandpit.TestResult
		must(s.t, json.Unmarshal([]byte(line), &result))
		results = append(results, result)
	}
	return cmd.ProcessState.ExitCode(), results
}

func TestABatchIsNotFinalWhileTheIndexFails(t *testing.T) {
	s := newFixture(t, "npm")
	x := s.newIndex()
	whole := "whole"
	graded := sandpit.TestRequest{Request: usesPackage, Cases: []sandpit.Case{{ExpectedStdout: &whole}}}
	absent := sandpit.Request{Language: "javascript", Code: "1", Dependencies: []string{"absent"}}
	for _, step := range []struct {
		answer, code int
		want         string
	}{
		{http.StatusServiceUnavailable, 125, "install_error:true install_error:true install_error:true "},
		{0, 0, "ok:false ok:false install_error:false "},
	} {
		x.answer.Store(int32(step.answer))
		code, results := s.batch("javascript", usesPackage, graded, absent)
		var got string
		for _, result := range results {
			got += fmt.Sprint(result.Status, ":", result.Retry, " ")
		}
		if code != step.code || got != step.want {
			t.Fatalf("with the index answering %d: exit code %d and %s", step.answer, code, encode(results))
		}
	}

	x.answer.Store(http.StatusUnauthorized)
	must(t, os.Remove(s.Path("out.jsonl")))
	absent.Dependencies = []string{"private"}
	if code, results := s.batch("javascript", absent); code != 0 || results[0].Status != sandpit.StatusInstallError || results[0].Retry {
		t.Errorf("with refused credentials: exit code %d and %s", code, encode(results))
	}
}

func TestSlowInstallsHoldNoRunSlot(t *testing.T) {
	s := newFixture(t, "python3", "npm")
	var waiting atomic.Int32
	answer := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		waiting.Add(1)
		select {
		case <-answer:
		case <-r.Context().Done():
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(slow.Close)
	s.env = []string{"npm_config_registry=" + slow.URL, "UV_DEFAULT_INDEX=" + slow.URL, "UV_NO_CONFIG=1", "PIP_CONFIG_FILE=" + os.DevNull}
	live := s.serve("bash,python,javascript", "--concurrency", "1")

	// Each can begin only once those before it have yielded the one slot.
	var waits []func() sandpit.Result
	for i, request := range []sandpit.Request{
		{Language: "python", Code: "print('ran')\nimport first"},
		{Language: "python", Code: "print('ran')\nimport second", Session: "new"},
		{Language: "javascript", Code: "console.log('ran')\nrequire('third')"},
	} {
		waits = append(waits, live.begin(request))
		eventually(t, "the index is asked", func() bool { return int(waiting.Load()) > i })
	}
	live.prints(bash("echo hi"), "hi")
	close(answer)
	for _, wait := range waits {
		if result := wait(); result.Status != sandpit.StatusError || result.Stdout != "ran\n" {
			t.Errorf("after its install: %s", encode(result))
		}
	}
}

func TestAPausedServerBlamesNoProgram(t *testing.T) {
	s := newFixture(t)
	live := s.serve("bash")
	// stopEarly stops the server in the first half of a run's time. A busy machine may need a longer timeout for that.
	stopEarly := func() (wait func() sandpit.Result, timeout time.Duration) {
		for timeout = 2 * time.Second; timeout < time.Minute; timeout *= 2 {
			request, began := bash("sleep 100; echo done"), time.Now()
			request.TimeoutMS = timeout.Milliseconds()
			wait = live.begin(request)
			live.await("sleep")
			must(t, live.Process.Signal(syscall.SIGSTOP))
			must(t, unix.Waitid(unix.P_PID, live.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
			if time.Since(began) < timeout/2 {
				return wait, timeout
			}
			must(t, live.Process.Signal(syscall.SIGCONT))
			wait()
		}
		t.Fatal("the server could not be stopped early in a run")
		return nil, 0
	}
	paused := func(endsMeanwhile bool) sandpit.Result {
		wait, timeout := stopEarly()
		for _, pid := range livetest.Descendants(live.Process.Pid) {
			if endsMeanwhile && livetest.Name(pid) == "sleep" {
				must(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
		time.Sleep(timeout + 100*time.Millisecond)
		must(t, live.Process.Signal(syscall.SIGCONT))
		return wait()
	}
	if result := paused(true); result.Status != sandpit.StatusOK || result.Stdout != "done\n" || !result.Retry {
		t.Errorf("a program that ended during the pause: %s", encode(result))
	}
	if result := paused(false); result.Status != sandpit.StatusTimeout || result.Retry {
		t.Errorf("a program that had its whole time besides: %s", encode(result))
	}
}

func TestAShortageOfDescriptorsLowersNoIsolation(t *testing.T) {
	run := func(s *fixture, wrapper ...string) (result sandpit.Result) {
		cmd := s.command("bash", "run", "--json", "-l", "bash", "-c", "true")
		wrapped := exec.Command("env", append(wrapper, cmd.Args...)...)
		wrapped.Env = cmd.Env
		output, _ := wrapped.Output()
		must(t, json.Unmarshal(output, &result))
		return result
	}
	best := run(newFixture(t, "prlimit")).Isolation
	for _, limit := range []string{"24", "40"} {
		s := newFixture(t)
		if short := run(s, "prlimit", "--nofile="+limit); short.Status == sandpit.StatusOK && short.Isolation != best ||
			short.Status != sandpit.StatusOK && !short.Retry || strings.Contains(short.Error, "refuses user namespaces") {
			t.Errorf("with %s descriptors: %s", limit, encode(short))
		}
		if later := run(s); later.Status != sandpit.StatusOK || later.Isolation != best {
			t.Errorf("after a call with %s descriptors: %s", limit, encode(later))
		}
	}
}

func TestAFullHostDiskIsNotTheProgramsFault(t *testing.T) {
	if os.Geteuid() != 0 || sandpittest.Isolation() != "auto" {
		t.Skip("only root can give the server a small disk, and this test chooses its own tier")
	}
	s := newFixture(t, "gcc")
	cmd := s.command("bash,c", "serve", "--isolation", "bash=landlock,c=landlock")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount -t tmpfs -o size=1m,mode=1777 small "$TMPDIR" && exec "$@"`, "sh"}, cmd.Args...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	live := s.start(cmd)
	input := bash("true")
	input.Files = []sandpit.File{{Path: "input", Content: strings.Repeat("x", 2<<20)}}
	for name, request := range map[string]sandpit.Request{
		"a program's file": bash("head -c 2M /dev/zero >file"),
		"a compiler's":     {Language: "c", Code: "char large[2 << 20] = {1};\nint main(void) { return large[1]; }"},
		"a request's":      input,
	} {
		if result := live.begin(request)(); !result.Retry || !strings.Contains(result.Error, "host's disk is full") {
			t.Errorf("%s: %s", name, encode(result))
		}
	}
}

//go:build slow

package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// A fixture has a cache of its own, which a test is free to damage.
type fixture struct {
	livetest.ServerDir
	t *testing.T
	// env is added to each server's variables.
	env []string
}

func newFixture(t *testing.T, tools ...string) *fixture {
	t.Helper()
	if tiers.Traits(sandpittest.Isolation()).Images {
		t.Skip("these tests look at the server's own processes")
	}
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			sandpittest.Missing(t, tool)
		}
	}
	dir, err := livetest.NewServerDir()
	must(t, err)
	t.Cleanup(func() { must(t, safefs.RemoveAll(string(dir))) })
	return &fixture{ServerDir: dir, t: t}
}

func (s *fixture) command(languages string, args ...string) *exec.Cmd {
	cmd := s.Command(sandpittest.Binary(s.t), append(args, "--languages", languages, "--isolation", sandpittest.Isolation(), "--timeout", "5m")...)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

type server struct {
	*livetest.Server
	t *testing.T
}

func (s *fixture) serve(languages string, args ...string) server {
	return s.start(s.command(languages, append([]string{"serve"}, args...)...))
}

func (s *fixture) start(cmd *exec.Cmd) server {
	started, err := livetest.Serve(cmd, s.t.Output())
	must(s.t, err)
	s.t.Cleanup(func() {
		if started.ProcessState == nil {
			must(s.t, started.Stop(syscall.SIGTERM))
		}
	})
	return server{started, s.t}
}

// begin makes a call, and returns the function that waits for its result.
func (s server) begin(request sandpit.Request) (wait func() sandpit.Result) {
	done := make(chan sandpit.Result, 1)
	go func() {
		result, err := s.Run(s.t.Context(), request)
		if err != nil {
			result.Error = err.Error()
		}
		done <- result
	}()
	return func() sandpit.Result { return <-done }
}

func (s server) prints(request sandpit.Request, want string) {
	s.t.Helper()
	printed(s.t, s.begin(request)(), want)
}

func printed(t *testing.T, result sandpit.Result, want string) {
	t.Helper()
	if result.Status != sandpit.StatusOK || result.Stdout != want+"\n" {
		t.Fatalf("want the output %q, got %.600s", want, encode(result))
	}
}

// await returns once the server has a process of that name below it.
func (s server) await(name string) {
	s.t.Helper()
	eventually(s.t, name+" runs", func() bool {
		for _, pid := range livetest.Descendants(s.Process.Pid) {
			if livetest.Name(pid) == name {
				return true
			}
		}
		return false
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func staysUnder(t *testing.T, pid int, mebibytes int64) {
	t.Helper()
	_, peak := livetest.Resident(pid)
	if t.Logf("peak resident memory: %d MiB", peak>>20); peak == 0 || peak>>20 >= mebibytes {
		t.Errorf("want a living process that stayed under %d MiB", mebibytes)
	}
}

func bash(code string) sandpit.Request { return sandpit.Request{Language: "bash", Code: code} }

func c(word string) sandpit.Request {
	return sandpit.Request{Language: "c", Code: "#include <stdio.h>\nint main(void) { puts(\"" + word + "\"); }\n"}
}

func encode(value any) string {
	var text strings.Builder
	_ = json.NewEncoder(&text).Encode(value)
	return strings.TrimSpace(text.String())
}

// replace puts a new file in path's place, as a package manager does.
func replace(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path+".new", content, 0o755))
	must(t, os.Rename(path+".new", path))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

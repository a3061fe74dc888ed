package safety

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
	"github.com/sandpit/sandpit/internal/sandbox/unconfined"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

// TestMain gets cgroups as the sandpit command does.
func TestMain(m *testing.M) {
	defer cgroup.Claim()()
	m.Run()
}

// definitions are the names that a program may use, each with the line that defines it.
var definitions = [][2]string{
	{"ctypes", "import ctypes"},
	{"errno", "import errno"},
	{"fcntl", "import fcntl"},
	{"signal", "import signal"},
	{"socket", "import socket"},
	{"subprocess", "import subprocess"},
	{"libc", "import ctypes; libc = ctypes.CDLL(None, use_errno=True)"},
}

// A program that has passed a limit calls await_kill. The guard ends that wait, however late it polls.
// It has an end only so that a broken guard fails the test instead of hanging it.
const prelude = `import os, sys, time
args = sys.argv[1:]
def await_kill(): time.sleep(120)
`

// program puts before code only the definitions that it names, since importing all takes longer than most programs run.
func program(code string) string {
	head := prelude
	for _, definition := range definitions {
		if strings.Contains(code, definition[0]) {
			head += definition[1] + "\n"
		}
	}
	return head + code
}

// confined starts a sandbox. With SANDPIT_TEST_NESTED it starts within a fork server, as the namespaces tier's pooled ones do.
func confined(t *testing.T, spec sandbox.Spec) *sandbox.Box {
	t.Helper()
	if os.Getenv("SANDPIT_TEST_NESTED") != "" {
		outer := spec
		outer.ForkServer, outer.Proxy = true, nil
		spec.Brief = true
		spec.Within = sandboxtest.Start(t, sandboxtest.Backend(t), outer)
	}
	return sandboxtest.Start(t, sandboxtest.Backend(t), spec)
}

func control(t *testing.T) *sandbox.Box {
	t.Helper()
	return sandboxtest.Start(t, unconfined.New(sandbox.Options{GuestBinary: sandboxtest.Guest()}), sandbox.Spec{Limits: sandbox.Limits{Memory: 4 << 30}})
}

func tier(t *testing.T) string { return sandboxtest.Backend(t).Name() }

func traits(t *testing.T) sandbox.Traits { return sandboxtest.Backend(t).Traits() }

func pythonCommand(t *testing.T, code string, args ...string) sandbox.Command {
	t.Helper()
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		sandboxtest.Missing(t, "/usr/bin/python3")
	}
	return sandbox.Command{Args: append([]string{"python3", "-S", "-c", program(code)}, args...)}
}

// python returns how code ended and all that it printed.
func python(t *testing.T, box *sandbox.Box, code string, args ...string) (sandbox.Exit, string) {
	t.Helper()
	var output bytes.Buffer
	cmd := pythonCommand(t, code, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	exit, err := box.Run(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	return exit, strings.TrimSpace(output.String())
}

func succeeds(t *testing.T, box *sandbox.Box, code string, args ...string) string {
	t.Helper()
	exit, output := python(t, box, code, args...)
	if exit.Code != 0 {
		t.Errorf("%s\nended with code %d:\n%s", code, exit.Code, output)
	}
	return output
}

// denied shows that code raises in box, and then that it succeeds unconfined.
func denied(t *testing.T, box *sandbox.Box, code string, args ...string) {
	t.Helper()
	if exit, output := python(t, box, code, args...); exit.Code != 1 || !strings.Contains(output, "Traceback") {
		t.Errorf("%s\nwas not denied: code %d\n%s", code, exit.Code, output)
	}
	succeeds(t, control(t), code, args...)
}

// folder makes files, given as path and text in turn, that every user may reach and write: only the sandbox protects them.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, filepath.Walk(dir, func(path string, _ os.FileInfo, _ error) error { return os.Chmod(path, 0o777) }))
	return dir
}

func operator(path string, writable bool) sandbox.Spec {
	return sandbox.Spec{Mounts: []sandbox.Mount{{Source: path, Writable: writable, Kind: sandbox.Operator}}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

//go:build slow

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// onFullDisk runs a command for which dir is a full disk, and returns its output and exit code.
func (s *fixture) onFullDisk(dir, stdin string, args ...string) (stdout string, code int) {
	if os.Geteuid() != 0 {
		s.t.Skip("only root can give a command a small disk")
	}
	must(s.t, os.MkdirAll(dir, 0o755))
	cmd := s.command("bash,python", args...)
	// The first run fills the cache with what any run needs.
	const script = `mount -t tmpfs -o size=8m,mode=755 small "$0" &&
		"$1" run -l python -c pass --isolation "$ISOLATION" </dev/null && ! cat /dev/zero 2>/dev/null >"$0/filler" && exec "$@"`
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, dir}, cmd.Args...)
	cmd.Env = append(cmd.Env, "ISOLATION="+sandpittest.Isolation())
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), s.t.Output()
	output, err := cmd.Output()
	if !errors.As(err, new(*exec.ExitError)) {
		must(s.t, err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

func lines(count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintln(&text, n+1)
	}
	return text.String()
}

func TestAFullCacheDiskChangesNoTestResult(t *testing.T) {
	s, want := newFixture(t, "python3"), lines(40_000)
	var input string
	for _, code := range []string{"seq 40000", "seq 40000 | sed s/^20000$/wrong/"} {
		input += encode(sandpit.TestRequest{Request: bash(code), Cases: []sandpit.Case{{ExpectedStdout: &want}}}) + "\n"
	}
	output, code := s.onFullDisk(s.Path("cache"), input, "batch", "-")
	var right, wrong sandpit.TestResult
	results := json.NewDecoder(strings.NewReader(output))
	must(t, errors.Join(results.Decode(&right), results.Decode(&wrong)))
	if code != 0 || right.Passed != 1 || !strings.Contains(wrong.Error, `line 20000: expected "20000", got "wrong"`) {
		t.Errorf("exit code %d, with the errors %q and %q", code, right.Error, wrong.Error)
	}
}

func TestOutputThatAFullCacheDiskCutIsNotFinal(t *testing.T) {
	s, ends := newFixture(t, "python3"), bash("seq 40000")
	ends.MaxOutput = 1000
	value := sandpit.Request{Language: "python", Code: "def handler(): return list(range(40000))", Params: []byte("{}")}
	input := encode(bash("seq 40000")) + "\n" + encode(value) + "\n" + encode(ends)
	output, code := s.onFullDisk(s.Path("cache"), input, "batch", "-")
	results := json.NewDecoder(strings.NewReader(output))
	for i, retry := range []bool{true, true, false} {
		var result sandpit.Result
		must(t, results.Decode(&result))
		if code != 125 || result.Retry != retry || strings.Contains(fmt.Sprint(result.Notes), "disk is full") != retry {
			t.Errorf("line %d: exit code %d, retry %v, notes %q", i+1, code, result.Retry, result.Notes)
		}
	}
}

func TestAFullCacheDiskCostsALoneRunNeitherOutputNorFiles(t *testing.T) {
	s := newFixture(t, "python3")
	output, code := s.onFullDisk(s.Path("cache"), "", "run", "-l", "bash", "-c", "seq 40000 | tee a", "--out", s.Path("out"))
	if saved, _ := os.ReadFile(s.Path("out", "a")); code != 0 || output != lines(40_000) || string(saved) != output {
		t.Errorf("exit code %d, with %d bytes printed and %d saved", code, len(output), len(saved))
	}
}

func TestAFileThatAFullCacheDiskCannotKeepIsNamed(t *testing.T) {
	s := newFixture(t, "python3")
	const input = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_code","arguments":{"language":"bash","code":"seq 90000 >large; echo >small"}}}
`
	output, _ := s.onFullDisk(s.Path("cache"), input, "mcp")
	if !strings.Contains(output, `"retry":true`) || !strings.Contains(output, "1 of the files could not be kept") {
		t.Errorf("got %s", output)
	}
}

func TestAFullOutFolderIsTheHostsFault(t *testing.T) {
	s := newFixture(t, "python3")
	output, code := s.onFullDisk(s.Path("out"), "", "run", "--json", "-l", "bash", "-c", "seq 40000 > a", "--out", s.Path("out"))
	if code != 125 || !strings.Contains(output, "no space left") || strings.Contains(output, "saved_as") {
		t.Errorf("exit code %d: %s", code, output)
	}
}

package batch_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func command(t *testing.T, input string, args ...string) *exec.Cmd {
	cmd := exec.Command(sandpittest.Binary(t), append([]string{"batch", "--isolation", sandpittest.Isolation(), "--cache-dir", sandpittest.CacheDir()}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	// A missing language is looked for in a container engine, which must not be the user's.
	cmd.Env = append(os.Environ(), "DOCKER_HOST=unix:///dev/null/no-engine", "JOB_COMPLETION_INDEX=1")
	// A terminal's Ctrl-C goes to a whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func TestAKilledBatchResumesWithNothingLostOrRepeated(t *testing.T) {
	t.Parallel()
	var words, want []string
	for i := 1; i <= 60; i++ {
		words, want = append(words, fmt.Sprint(i, "; sleep 0.02")), append(want, fmt.Sprintf("%d:ok:%[1]d", i))
	}
	path := filepath.Join(t.TempDir(), "results.jsonl")
	whole := func() []byte {
		content, _ := os.ReadFile(path)
		return content[:bytes.LastIndexByte(content, '\n')+1]
	}

	var before []byte
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		cmd := command(t, "", "-", "--output", path, "--resume")
		// With its input left open, the batch cannot end before the signal.
		cmd.Stdin = nil
		input, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(input, echoes(words[:min(len(words), bytes.Count(before, []byte("\n"))+12)]...))
		for deadline := time.Now().Add(time.Minute); len(whole()) == len(before) && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		_ = syscall.Kill(-cmd.Process.Pid, signal)
		if _ = cmd.Wait(); signal != syscall.SIGKILL && cmd.ProcessState.ExitCode() != 128+int(signal) {
			t.Errorf("%v: %v", signal, cmd.ProcessState)
		}
		if after := whole(); len(after) == len(before) || !bytes.HasPrefix(after, before) {
			t.Fatalf("%v: the results were\n%s\nand are\n%s", signal, before, after)
		}
		before = whole()
	}

	summary, err := command(t, echoes(words...), "--output", path, "--resume").CombinedOutput()
	if end := fmt.Sprintf("(%d from an earlier run): 60 ok\n", bytes.Count(before, []byte("\n"))); err != nil || !strings.HasSuffix(string(summary), end) {
		t.Errorf("got %v, %s", err, summary)
	}
	if got := brief(t, string(whole())); got != strings.Join(want, " ") {
		t.Errorf("got %s", got)
	}
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		input, args string
		code        int
		output      string
	}{
		{"", "-", 0, "0 results"},
		{"bad\n" + echoes("x; false"), "-", 0, "1 error, 1 refused"},
		{echoes("a", "b", "c"), "- --shard 3", 0, `{"line":2,`},
		{`{"language": "autoit", "code": "Exit"}`, "-", 125, `"retry":true`},
		{echoes("a"), "- --output -", 0, `{"line":1,`},
		{"", "- --resume", 1, "needs --output"},
		{"", "missing.jsonl", 1, "missing.jsonl"},
		{"", ".", 1, "is a directory"},
	} {
		cmd := command(t, c.input, strings.Fields(c.args)...)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(output), c.output) {
			t.Errorf("%+v: got %v, %s", c, cmd.ProcessState, output)
		}
	}
}

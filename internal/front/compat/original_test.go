package compat

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// rawClient skips lines that are not JSON, since the real Code Runner prints
// debug lines on stdout, at which the SDK's client gives up.
type rawClient struct {
	t     *testing.T
	send  *json.Encoder
	lines *bufio.Scanner
	noise int
}

type rawResult struct {
	Content []struct{ Text string }
	IsError bool
	Tools   []struct {
		Name        string
		InputSchema struct {
			Required   []string
			Properties map[string]struct{ Enum []string }
		}
	}
}

func startRaw(t *testing.T, command ...string) *rawClient {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "TMPDIR="+t.TempDir())
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Cancel = in.Close
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	c := &rawClient{t: t, send: json.NewEncoder(in), lines: bufio.NewScanner(out)}
	c.call("initialize", args{"protocolVersion": "2025-03-26", "capabilities": args{}, "clientInfo": args{"name": "test", "version": "1"}})
	return c
}

func (c *rawClient) call(method string, params args) rawResult {
	if err := c.send.Encode(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}); err != nil {
		c.t.Fatal(err)
	}
	for ; c.lines.Scan(); c.noise++ {
		var response struct{ Result rawResult }
		if json.Unmarshal(c.lines.Bytes(), &response) == nil {
			return response.Result
		}
	}
	c.t.Fatalf("no reply to %s", method)
	return rawResult{}
}

// run returns the reply's text, after "!" for isError.
func (c *rawClient) run(language, code string) string {
	result := c.call("tools/call", args{"name": "run-code", "arguments": args{"languageId": language, "code": code}})
	if len(result.Content) != 1 {
		c.t.Fatalf("%s: got %+v", code, result)
	}
	if result.IsError {
		return "!" + result.Content[0].Text
	}
	return result.Content[0].Text
}

// The original has no sandbox and its HTTP listens on every interface, so it
// gets only harmless programs, on stdio.
func TestTheRealCodeRunnerDiffersOnlyAsDocumented(t *testing.T) {
	path := os.Getenv("SANDPIT_TEST_CODE_RUNNER")
	if path == "" {
		sandpittest.Missing(t, "mcp-server-code-runner, named by $SANDPIT_TEST_CODE_RUNNER")
	}
	original := startRaw(t, path)
	ours := startRaw(t, sandpittest.Binary(t), "mcp", "--compat", CodeRunner,
		"--config", os.DevNull, "--cache-dir", sandpittest.CacheDir(), "--isolation", sandpittest.Isolation())

	theirTool, ourTool := original.call("tools/list", args{}).Tools[0], ours.call("tools/list", args{}).Tools[0]
	ids := theirTool.InputSchema.Properties["languageId"].Enum
	if theirTool.Name != ourTool.Name || !slices.Equal(theirTool.InputSchema.Required, ourTool.InputSchema.Required) || len(ids) != 37 {
		t.Errorf("theirs %+v, ours %+v", theirTool, ourTool)
	}
	for _, id := range ids {
		if !slices.Contains(ourTool.InputSchema.Properties["languageId"].Enum, id) {
			t.Errorf("the enum lacks %s", id)
		}
	}

	for _, same := range [][2]string{
		{"javascript", `console.log("żółw 🙂", [1, { a: null }])`},
		{"javascript", `process.stdout.write(require("path").sep); 7`},
		{"javascript", `setTimeout(() => console.log("later"), 5); console.log("now")`},
		{"javascript", `console.log("row\n".repeat(5000))`},
		{"javascript", `let quiet`},
		{"javascript", ``},
		{"shellscript", `for i in 1 2; do echo " $i "; done; printf '\n\r\n'`},
		{"perl", `print 6 * 7`},
	} {
		if theirs, got := original.run(same[0], same[1]), ours.run(same[0], same[1]); got != theirs {
			t.Errorf("%s\ntheirs %.200q\n  ours %.200q", same[1], theirs, got)
		}
	}

	for _, differs := range []struct{ why, language, code, theirs, ours string }{
		{"stderr fails nothing", "shellscript", "echo out; echo err >&2", "!Stderr: err\n", "out\nerr\n"},
		{"a failure keeps stdout", "shellscript", "echo out; exit 3", "!Error: Command failed: bash \"…\"\n", "!Error: exited with code 3\nout\n"},
		{"a failure's first line is its cause", "javascript", "null.x", "!Error: Command failed…TypeError…", "!Error: TypeError…"},
	} {
		theirs, got := original.run(differs.language, differs.code), ours.run(differs.language, differs.code)
		if !matches(differs.theirs, theirs) || !matches(differs.ours, got) {
			t.Errorf("%s\ntheirs %q\n  ours %q", differs.why, theirs, got)
		}
	}
	if original.noise == 0 || ours.noise > 0 {
		t.Errorf("lines on stdout that are not JSON: theirs %d, ours %d", original.noise, ours.noise)
	}
}

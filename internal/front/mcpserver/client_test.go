package mcpserver

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/mcptest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestRepliesSuitTheClient(t *testing.T) {
	server := New(sandpittest.Runner(t, sandpit.Policy{}))

	t.Run("sound and binary files go to those that take them", func(t *testing.T) {
		for name, takes := range map[string]string{"other": "a.wav a.zip a.pdf", "mcp": "", "gemini-cli-mcp-client": "a.pdf"} {
			c := mcptest.ConnectAs(t, name, server, nil)
			reply := c.Call(t, "run_code", args{"language": "bash", "code": `printf 'a\0' | tee a.wav a.zip >a.pdf`})
			if sent := len(reply.Content) > 1; sent != strings.Contains(takes, "a.wav") {
				t.Errorf("%s: sound sent %v", name, sent)
			} else if !sent {
				wantText(t, reply, "a.wav not sent", "--out DIR")
			}
			for _, path := range []string{"a.wav", "a.zip", "a.pdf"} {
				read := c.Call(t, "read_file", args{"id": idIn(reply), "path": path})
				if sent := len(read.Content) > 1; sent != strings.Contains(takes, path) || read.IsError {
					t.Errorf("%s: %s sent %v: %s", name, path, sent, read.Text)
				}
			}
			asked := blocks[*mcp.EmbeddedResource](c.Call(t, "read_file", args{"id": idIn(reply), "path": "a.wav", "base64": true}))
			if len(asked) != 1 || string(asked[0].Resource.Blob) != "a\x00" {
				t.Errorf("%s: asking for the bytes gave %v", name, asked)
			}
		}
	})
	t.Run("Codex is sent no more than it shows, unless it asks", func(t *testing.T) {
		c := mcptest.ConnectAs(t, "codex-mcp-client", server, nil)
		call := func(tool string, arguments args, half any) {
			t.Helper()
			reply := c.Call(t, tool, arguments)
			reply.Decode(t, half)
			if printed, _ := json.Marshal(reply.CallToolResult); len(printed) > 40_000 {
				t.Errorf("%s gave %d bytes", tool, len(printed))
			}
		}
		const flood = `printf '"世界"\n%.0s' {1..5000} | tee /dev/stderr; touch {1..50}.txt`
		var result sandpit.Result
		call("run_code", args{"language": "bash", "code": flood}, &result)
		if !slices.Contains(result.Notes, cutAdvice) || len(result.Stdout) < 3000 {
			t.Errorf("%d bytes of stdout, with the notes %q", len(result.Stdout), result.Notes)
		}
		var whole string
		for more := true; more; {
			var page filePage
			call("read_file", args{"id": result.ID, "path": ":stdout", "offset": len(whole)}, &page)
			whole, more = whole+page.Content, page.NextOffset > 0
		}
		if whole != strings.Repeat("\"世界\"\n", 5000) {
			t.Errorf("the pages have %d bytes", len(whole))
		}
		var tests testReply
		call("run_tests", args{"language": "bash", "code": flood, "cases": slices.Repeat([]args{{"expected_stdout": "1"}}, 10)}, &tests)
		if len(tests.Notes) != 1 || !strings.Contains(tests.Notes[0], "call run_code") || tests.Cases[9].Stdout == "" {
			t.Errorf("got %+v", tests)
		}
		if _, all := run(t, c, args{"language": "bash", "code": flood, "max_output": 100_000}); all.Stdout != whole {
			t.Errorf("asking for more gave %d bytes", len(all.Stdout))
		}
	})
}

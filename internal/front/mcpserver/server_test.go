package mcpserver

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/mcptest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type args = map[string]any

func connect(t *testing.T, policy sandpit.Policy) mcptest.Client {
	return mcptest.Connect(t, New(sandpittest.Runner(t, policy)), nil)
}

func run(t *testing.T, c mcptest.Client, arguments args) (reply mcptest.Reply, result sandpit.Result) {
	t.Helper()
	reply = c.Call(t, "run_code", arguments)
	reply.Decode(t, &result)
	return reply, result
}

func python(code string) args { return args{"language": "python", "code": code} }

func wantText(t *testing.T, reply mcptest.Reply, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part == "" || !strings.Contains(reply.Text, part) {
			t.Errorf("the text lacks %q:\n%.2000s", part, reply.Text)
		}
	}
}

func TestToolsMatchTheirSnapshot(t *testing.T) {
	connect(t, sandpit.Policy{Isolation: "auto", Languages: []string{"python", "bash"}}).MatchSnapshot(t, "testdata/tools.json")
}

func TestTheDescriptionTellsWhatThisServerHasInUnder2000Characters(t *testing.T) {
	policy := sandpit.Policy{Network: "none", AllowHosts: []string{"api.example.com"}, LanguageIsolation: map[string]string{"applescript": "none"}}
	var languages []string
	for i := range 80 {
		languages = append(languages, fmt.Sprint("language", i))
		policy.Mounts = append(policy.Mounts, sandpit.Mount{Path: fmt.Sprint("/srv/folder", i), Writable: i == 1})
	}
	text := describe(policy, languages, &sandpit.TierDiagnosis{Name: "landlock", Lacks: []string{"No /tmp. Load this profile.", "No loopback; use a container", strings.Repeat("é", 900)}})
	for _, want := range []string{
		"language0, language1", "only api.example.com", "/srv/folder0 (read-only), /srv/folder1 (writable)",
		"no sandbox: applescript", "(landlock): No /tmp; No loopback;",
	} {
		if !strings.Contains(text, want) || len(text) >= 2000 {
			t.Errorf("%d bytes without %q:\n%s", len(text), want, text)
		}
	}
}

func TestWithNoWorkingTierTheServerStartsAndCallsReturnTheFix(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/no-engine.sock")
	c := connect(t, sandpit.Policy{Isolation: "container", CacheDir: t.TempDir()})
	list, err := c.ListTools(t.Context(), nil)
	if err != nil || !slices.ContainsFunc(list.Tools, func(tool *mcp.Tool) bool { return strings.Contains(tool.Description, "No sandbox works") }) {
		t.Errorf("no description says so; error %v", err)
	}
	if reply, result := run(t, c, python("print(1)")); !reply.IsError || result.Status != sandpit.StatusRefused || !strings.Contains(reply.Text, "container") {
		t.Errorf("got %s", reply.Text)
	}
}

func TestRunCode(t *testing.T) {
	out := t.TempDir()
	c := connect(t, sandpit.Policy{OutDir: out})

	t.Run("each half is complete alone", func(t *testing.T) {
		reply, result := run(t, c, python(`import sys
print('a "quoted" <line>'); print("careful", file=sys.stderr); open("made.txt", "w").write("hi"); {"n": 1}`))
		if result.Stdout != "a \"quoted\" <line>\n" || result.Stderr != "careful\n" || string(result.Result) != `{"n":1}` || len(result.Files) != 1 {
			t.Fatalf("got %+v", result)
		}
		wantText(t, reply, "status: ok", result.Stdout, result.Stderr, `"n"`, "made.txt", result.ID, result.Isolation, result.Files[0].SavedAs)
		if saved, err := os.ReadFile(result.Files[0].SavedAs); string(saved) != "hi" || !strings.HasPrefix(result.Files[0].SavedAs, out) {
			t.Errorf("saved %q as %s: %v", saved, result.Files[0].SavedAs, err)
		}
	})
	t.Run("a failing program is no tool error", func(t *testing.T) {
		reply, result := run(t, c, python("print('before')\n1/0"))
		wantText(t, reply, "status: error (exit code 1", "error: ZeroDivisionError", "before", "line 2")
		if reply.IsError || result.Status != sandpit.StatusError {
			t.Errorf("isError %v, status %s", reply.IsError, result.Status)
		}
	})
	t.Run("a refusal is one", func(t *testing.T) {
		for want, arguments := range map[string]args{
			"python":           {"language": "pyhton", "code": "1"},
			"code is required": {"language": "python"},
			"4 MiB":            python(strings.Repeat("#", engine.MaxCodeBytes+1)),
			"../up":            {"language": "python", "code": "1", "files": []args{{"path": "../up", "content": ""}}},
			"new":              {"language": "python", "code": "1", "session": "invented"},
		} {
			reply, result := run(t, c, arguments)
			if wantText(t, reply, want); !reply.IsError || result.Status != sandpit.StatusRefused {
				t.Errorf("%s: isError %v, status %s", want, reply.IsError, result.Status)
			}
		}
	})
	t.Run("arguments are read leniently", func(t *testing.T) {
		reply, result := run(t, c, args{
			"language": "Py", "code": "import sys\ndef handler(p): return [p['n'], *sys.argv[1:]]", "params": `{"n": 2}`, "args": `["a"]`,
			"timeout_ms": "99999999", "session": "", "stdin": nil, "memory_mb": 0, "wait_for_previous": true,
		})
		wantText(t, reply, "ignored: wait_for_previous", "lowered")
		if string(result.Result) != `[2,"a"]` || len(result.Notes) != 2 {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("no reply passes 1 MiB", func(t *testing.T) {
		reply, result := run(t, c, args{"language": "python", "max_output": 1 << 30, "code": `import sys
print("first" + "\x01<" * 300_000 + "last"); print("é\"" * 300_000, file=sys.stderr); ["\\"] * 200_000`})
		if wantText(t, reply, "first", "last\n", result.ID); !result.Truncated || len(result.Stdout) < 10_000 {
			t.Errorf("truncated %v, %d bytes of stdout", result.Truncated, len(result.Stdout))
		}
		wantText(t, c.Call(t, "read_file", args{"id": result.ID, "path": ":stdout", "offset": 600_000}), "<last\n")
	})
	t.Run("a result too deep for clients comes as text", func(t *testing.T) {
		_, result := run(t, c, python("def handler(_):\n    v = 1\n    for _ in range(150): v = [v]\n    return v"))
		if want := `"` + strings.Repeat("[", 150) + "1"; !strings.HasPrefix(string(result.Result), want) {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("so does one that a client's parser would reject", func(t *testing.T) {
		for code, want := range map[string]string{
			"[10**400]": `"[1` + strings.Repeat("0", 400) + `]"`, `["\ud800"]`: `"[\"\\ud800\"]"`,
			`["\\ud800", "😀", 1e300]`: `["\\ud800","😀",1e+300]`,
		} {
			if _, result := run(t, c, python(code)); string(result.Result) != want || result.Notes != nil {
				t.Errorf("%s: got %s, %q", code, result.Result, result.Notes)
			}
		}
	})
	t.Run("an integer that clients round is repeated as text", func(t *testing.T) {
		if _, result := run(t, c, python("2**70")); len(result.Notes) != 1 || !strings.HasSuffix(result.Notes[0], " 1180591620717411303424") {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("a session lasts until it is closed", func(t *testing.T) {
		_, first := run(t, c, args{"language": "python", "code": "x = 20", "session": "new"})
		next := args{"language": "python", "code": "x + 22", "session": first.Session}
		wantText(t, c.Call(t, "run_code", next), "session: "+first.Session, "--- result ---\n42")
		wantText(t, c.Call(t, "close_session", args{"session": first.Session}), "closed")
		if reply := c.Call(t, "run_code", next); !reply.IsError {
			t.Errorf("after closing: %s", reply.Text)
		}
	})
	t.Run("languages are listed", func(t *testing.T) {
		c := connect(t, sandpit.Policy{
			Languages:     []string{"python", "absent"},
			LanguageTable: "[language.absent]\nextensions = ['.absent']\ntools = ['no-such-tool']\nrun = ['{no-such-tool}']",
		})
		reply := c.Call(t, "list_languages", nil)
		var list struct{ Languages []sandpit.LanguageInfo }
		reply.Decode(t, &list)
		absent := list.Languages[len(list.Languages)-1]
		wantText(t, reply, "--- available ---\npython (py", list.Languages[0].Version, "--- not available ---", "absent: "+absent.Hint, "no-such-tool")
	})
}

func TestABuildSendsProgress(t *testing.T) {
	messages := make(chan string, 100)
	c := mcptest.Connect(t, New(sandpittest.Runner(t, sandpit.Policy{CacheDir: t.TempDir()})), &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { messages <- r.Params.Message },
	})
	params := &mcp.CallToolParams{Name: "run_code", Arguments: args{"language": "c", "code": "int main(void) { return 0; }"}}
	params.SetProgressToken("build")
	if _, err := c.CallTool(t.Context(), params); err != nil {
		t.Fatal(err)
	}
	// Notifications are handled in order, and closing waits for them.
	c.Close()
	if len(messages) == 0 {
		t.Fatal("no progress was sent")
	}
	if first := strings.ToLower(<-messages); !strings.Contains(first, "build") && !strings.Contains(first, "compil") {
		t.Errorf("the first step is %q", first)
	}
}

func TestRunTests(t *testing.T) {
	c := connect(t, sandpit.Policy{})
	call := func(code string, count int, wrong func(int) bool) (mcptest.Reply, testReply) {
		var cases []args
		for i := 1; i <= count; i++ {
			expected := fmt.Sprint(2 * i)
			if wrong(i) {
				expected = "wrong"
			}
			cases = append(cases, args{"stdin": fmt.Sprintln(i), "expected_stdout": expected})
		}
		reply := c.Call(t, "run_tests", args{"language": "bash", "code": code, "cases": cases})
		var result testReply
		reply.Decode(t, &result)
		return reply, result
	}
	const double = `read -r n; echo $((2 * n))`

	reply, result := call(double, 3, func(i int) bool { return i == 2 })
	wantText(t, reply, "2 passed, 1 failed", "=== case 2 failed ===", "wrong")
	if reply.IsError || len(result.Cases) != 3 || !result.Cases[0].Passed || result.Cases[1].Passed || result.Cases[2].Stdout != "6\n" {
		t.Errorf("got %+v", result)
	}

	reply, result = call(double, 30, func(i int) bool { return i == 29 })
	if result.Passed != 29 || len(result.Cases) != 1 || result.Cases[0].Case != 29 || len(reply.Text) > 600 {
		t.Errorf("got %+v and %s", result, reply.Text)
	}

	reply, result = call(`printf '%*s\n' 100000 x`, 14, func(int) bool { return true })
	if len(result.FailedCases) != 14 || len(result.Cases) != maxDetailed || len(reply.Text) > 50_000 {
		t.Errorf("%d failures, %d shown, %d bytes of text", len(result.FailedCases), len(result.Cases), len(reply.Text))
	}

	reply = c.Call(t, "run_tests", args{"language": "c", "code": "int main() { oops }", "cases": []args{{}}})
	wantText(t, reply, "status: compile_error", "oops")
	reply = c.Call(t, "run_tests", args{"language": "bash", "code": "echo hi", "cases": []args{{"expected_stdout": ""}, {}}})
	wantText(t, reply, "case 1 failed", "case 2 passed")
}

package compat

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sandpit/sandpit"
)

func TestTheOperatorsPolicyBeatsASurfacesDefaults(t *testing.T) {
	p := onyx().Policy(sandpit.Policy{Memory: 1 << 30, Images: map[string]string{"python": "mine"}})
	if p.Memory != 1<<30 || p.Images["python"] != "mine" || p.Images["rust"] != "rust:1.79" ||
		p.Timeout != 10*time.Second || p.CPUs != 0.5 || p.Processes != 64 || p.Network != "none" {
		t.Errorf("onyx: %+v", p)
	}
	p = codeRunner().Policy(sandpit.Policy{MaxTimeout: time.Minute, AllowHosts: []string{"example.com"}})
	if p.Timeout != time.Minute || p.Network == "host" {
		t.Errorf("code-runner: %+v", p)
	}
}

func TestNestedTextIsCutToItsRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a<\"\\\n\x00é\u2028")), 0, 200, -1).Draw(t, "text")
		room := rapid.IntRange(100, 800).Draw(t, "room")
		cut := cutNested(text, room)
		if twice, _ := json.Marshal(encode(cut)); len(twice)-len(`""`) > room || nestedSize(text) <= room && cut != text {
			t.Fatalf("got %s", twice)
		}
	})
}

func TestTimeoutsAreWordedAsInTheOriginals(t *testing.T) {
	const spin = "while True: pass"
	policy := sandpit.Policy{Timeout: 200 * time.Millisecond}
	reply := connect(t, Onyx, policy).Call(t, "run_code", args{"language": "python", "code": spin})
	if !reply.IsError || !strings.HasPrefix(reply.Text, "execution failed: execution timed out") {
		t.Errorf("onyx: %s", reply.Text)
	}
	reply = connect(t, ScriptRunner, policy).Call(t, "run_python", args{"code": spin})
	if reply.IsError || !matches(`…"error":"…timed out…","success":false}`, reply.Text) {
		t.Errorf("script-runner: %s", reply.Text)
	}
}

// The test client refuses any reply over 1 MiB.
func TestLongOutputIsWholeAsFarAsAReplyAllows(t *testing.T) {
	c := connect(t, CodeRunner, sandpit.Policy{})
	if reply := c.Call(t, "run-code", args{"languageId": "python", "code": `print("x" * 900_000)`}); len(reply.Text) != 900_001 {
		t.Errorf("code-runner kept %d bytes", len(reply.Text))
	}
	reply := c.Call(t, "run-code", args{"languageId": "python", "code": `print("first", "<" * 900_000, "last"); 1/0`})
	if !matches("Error: …first …cut… last\nTraceback…", reply.Text) {
		t.Errorf("code-runner: %.200s", reply.Text)
	}

	var q qcodeReply
	reply = connect(t, QCode, sandpit.Policy{}).Call(t, "execute_javascript", args{"code": `console.log('"'.repeat(900000) + "last")`})
	if err := json.Unmarshal([]byte(reply.Text), &q); err != nil || !strings.HasSuffix(q.Output, "last\n") || len(q.Output) < 200_000 {
		t.Errorf("qcode kept %d bytes: %v", len(q.Output), err)
	}

	c = connect(t, ScriptRunner, sandpit.Policy{})
	var s ScriptReply
	reply = c.Call(t, "run_python", args{"code": "for i in range(3000): print(i, '\\\\' * 200)\ndef handler(): return 'r' * 500_000"})
	if err := json.Unmarshal([]byte(reply.Text), &s); err != nil || len(s.Result) != 500_002 || !slices.Contains(s.Logs, logMark) ||
		!strings.HasPrefix(s.Logs[0], "0 ") || !strings.HasPrefix(s.Logs[len(s.Logs)-1], "2999 ") {
		t.Errorf("script-runner kept %d entries and %d bytes of result: %v", len(s.Logs), len(s.Result), err)
	}
	reply = c.Call(t, "run_python", args{"code": "print('x' * 2_000_000)\ndef handler(): return 'r' * 2_000_000"})
	if !matches(`{"logs":["xx…xx"],"result":null,"error":"…does not fit…","success":false}`, reply.Text) {
		t.Errorf("script-runner: %.200s", reply.Text)
	}
}

func TestNoArgumentIsDroppedUnsaid(t *testing.T) {
	reply := connect(t, Onyx, sandpit.Policy{}).Call(t, "run_code", args{"language": "python", "code": "input()", "input": "1"})
	if !reply.IsError || !strings.Contains(reply.Text, `did you mean "stdin"?`) {
		t.Errorf("onyx: %s", reply.Text)
	}
	reply = connect(t, ScriptRunner, sandpit.Policy{}).Call(t, "run_python", args{"code": "1", "parameters": args{"a": 1}})
	if !matches(`…did you mean…params…"success":false}`, reply.Text) {
		t.Errorf("script-runner: %s", reply.Text)
	}
	c := connect(t, CodeRunner, sandpit.Policy{})
	for extra, want := range map[string]string{
		"wait_for_previous": "hi\n",
		"stdin":             "hi\nnote: unknown arguments were ignored: stdin",
	} {
		if reply := c.Call(t, "run-code", args{"languageId": "bash", "code": "echo hi", extra: true}); reply.Text != want {
			t.Errorf("code-runner with %s: %q", extra, reply.Text)
		}
	}
}

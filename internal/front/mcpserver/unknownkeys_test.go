package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestAKeyWhoseLossWouldChangeTheResultIsRefused(t *testing.T) {
	c := connect(t, sandpit.Policy{})
	call := func(tool, arguments string) (text string, refused bool) {
		reply := c.Call(t, tool, json.RawMessage(`{"language": "bash", "code": "echo wrong", `+arguments+`}`))
		return reply.Text, reply.IsError
	}
	for _, test := range []struct{ tool, arguments, want string }{
		{"run_tests", `"cases": [{}, {"expected_output": "1"}]`, `cases[1]: unknown field "expected_output"; did you mean "expected_stdout"?`},
		{"run_tests", `"cases": "[{\"expected\": \"1\"}]"`, `"expected_stdout"?`},
		{"run_tests", `"cases": {"expectedStdout": "1"}`, `"expected_stdout"?`},
		{"run_tests", `"cases": [{"input": "1"}]`, `"stdin"?`},
		{"run_tests", `"cases": [{"should_print": "1"}]`, `the fields are stdin, args, expected_stdout`},
		{"run_tests", `"cases": [{"expected_stdout": "wrong", "EXPECTED_STDOUT": "1"}]`, `"expected_stdout"?`},
		{"run_tests", `"cases": [{"expected_stdout": "1", "expected_stdout": null}]`, `given twice`},
		{"run_tests", `"cases": [{"expected_stdout": ["1"]}]`, `must be a string`},
		{"run_tests", `"cases": [{}], "expected_output": ""`, `each of the cases its expected_stdout`},
		{"run_tests", `"cases": [{}], "time_limit": 1`, `"timeout_ms"?`},
		{"run_tests", `"cases": [{}], "epsilon": 0.1`, `"tolerance"?`},
		{"run_tests", `"cases": [{}], "expected_result": 0`, `each of the cases its expected_result`},
		{"run_tests", `"cases": [{"stdin_file": "1.in"}]`, `only in a file for sandpit batch; give the content itself as "stdin"`},
		{"run_tests", `"cases": [{}], "expected_file": "1.out"`, `sandpit batch`},
		{"run_tests", `"cases": [{}], "checker": {"language": "c", "code": "x", "files": [{"path": "a", "source": "a"}]}`, `sandpit batch`},
		{"run_tests", `"cases": [{"call": ["a"], "expected_result": ""}]`, `cases[0].expected_result is empty`},
		{"run_code", `"stdin_file": "1.in"`, `sandpit batch`},
		{"run_code", `"test_code": "false"`, `call run_tests with test_code`},
		{"run_code", `"entry_point": "f"`, `"entry"?`},
		{"run_tests", `"cases": [{}], "session": "new"`, `no session`},
		{"run_tests", `"test_cases": [{}]`, `"cases"?`},
		{"run_code", `"test_cases": [{"expected_stdout": "1"}]`, `call run_tests`},
		{"run_code", `"cases": [{"expected_stdout": "1"}]`, `call run_tests`},
		{"run_code", `"expected_output": "1"`, `call run_tests`},
		{"run_code", `"input": "1"`, `"stdin"?`},
		{"run_code", `"dependences": ["x"]`, `"dependencies"?`},
		{"run_code", `"files": [{"path": "a", "content": "YQ==", "encodng": "base64"}]`, `"encoding"?`},
	} {
		if text, refused := call(test.tool, test.arguments); !refused || !strings.Contains(text, test.want) {
			t.Errorf("%s %s: want a refusal with %q, got %s", test.tool, test.arguments, test.want, text)
		}
	}

	text, refused := call("run_tests", `"cases": [{"expected_stdout": "wrong"}], `+
		`"wait_for_previous": true, "sessionId": "n8n", "session": "", "input": null, "lang": "bash", "version": "5"`)
	if refused || !strings.Contains(text, "1 passed") ||
		!strings.Contains(text, "ignored: input, lang, session, sessionId, version, wait_for_previous") {
		t.Errorf("harmless arguments: %s", text)
	}
}

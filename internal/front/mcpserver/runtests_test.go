package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestBothHalvesHaveVerdictsAndNames(t *testing.T) {
	big := sandpit.Result{Status: sandpit.StatusOK, Result: json.RawMessage("12345678901234567890")}
	result := &sandpit.TestResult{Status: sandpit.StatusError, Verdict: sandpit.VerdictWrongAnswer, Passed: 1, Failed: 1, Cases: []sandpit.CaseResult{
		{Passed: true, Verdict: sandpit.VerdictAccepted, Name: "test_small"},
		{Result: big, Verdict: sandpit.VerdictWrongAnswer, Name: "test_" + strings.Repeat("x", 100_000)},
	}}
	reply := testsReply(result, &sandpit.TestRequest{TestCode: "x"}, maxHalf)
	whole, _ := json.Marshal(reply)
	for _, want := range []string{
		`(1 passed, 1 failed)\nverdict: wrong_answer`, `=== case 1 passed ===\nname: test_small\n=== case 2 failed ===\nname: test_x`, `x\nverdict: wrong_answer`,
		`"verdict":"accepted","name":"test_small"`, "exactly, the result is 12345678901234567890",
	} {
		if !strings.Contains(string(whole), want) || strings.Contains(string(whole), "not_run") || len(whole) > 3000 {
			t.Errorf("want %s in a short reply: %.3000s", want, whole)
		}
	}
}

func TestAToleranceOfZeroCountsUnlessItWasOnlyFilledIn(t *testing.T) {
	c := connect(t, sandpit.Policy{})
	for compare, want := range map[string]string{"": "1 passed", "lines": "verdict: wrong_answer"} {
		wantText(t, c.Call(t, "run_tests", args{
			"language": "bash", "code": "echo 1.0", "cases": []args{{"expected_stdout": "1", "call": "", "expected_result": ""}},
			"compare": compare, "tolerance": 0, "test_code": "", "checker": args{"language": "", "code": ""}, "flags": []string{},
		}), want)
	}
}

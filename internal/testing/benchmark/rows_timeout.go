//go:build linux

package main

import (
	"fmt"
)

func timeoutRows() []scenario { return []scenario{{"timeout", timeout}} }

// timeout shows how promptly a run ends at its time limit, although its children still hold its output open.
func timeout(t *scenarioRun) ([]row, error) {
	const overruns program = "echo $((%d + 1)); sleep 60 & sleep 60 | cat"
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	own := timed("Sandpit", overruns, func(code string) (string, error) {
		arguments := object{"language": "bash", "code": code, "timeout_ms": 1000}
		r, err := c.request("tools/call", object{"name": "run_code", "arguments": arguments})
		if err != nil {
			return "", err
		}
		if r.StructuredContent.Status != "timeout" {
			return "", fmt.Errorf("want a timeout, got %.2000s", r.text())
		}
		return r.StructuredContent.Stdout, nil
	})
	direct := t.direct("`sleep 1`", "echo $((%d + 1)); sleep 1", pathOnly(), "bash", "-c")
	return t.compare("Bash that passes a timeout of 1 s", pace{rounds: 1, calls: 3},
		map[string]target{direct.name: atMost(3)}, own, direct)
}

//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"time"
)

func startRows() []scenario {
	return []scenario{{"cold-run", coldRun}, {"initialize", initialize}}
}

func coldRun(t *scenarioRun) ([]row, error) {
	own := timed("Sandpit", python.program, func(code string) (string, error) {
		return output(t.sandpit("run", "-l", "python", "-c", code))
	})
	return t.compare("`sandpit run` of Python, start to exit", pace{rounds: 2, calls: 25},
		map[string]target{directName: atMost(2)},
		own, t.direct(directName, python.program, nil, t.python, python.flag))
}

// initialize gives each server an empty cache, so that a wait for discovery or a pool would show.
func initialize(t *scenarioRun) ([]row, error) {
	all, err := t.measure(pace{rounds: 1, calls: 7, refilled: true}, side{"Sandpit", func(n int64) (time.Duration, error) {
		cmd := t.sandpit("mcp", "--cache-dir", filepath.Join(t.dir, fmt.Sprint(n)))
		start := time.Now()
		_, err := t.stdio(cmd)
		return time.Since(start), err
	}})
	if err != nil {
		return nil, err
	}
	return []row{absolute("Start to the `initialize` reply, with an empty cache", all[0], target{})}, nil
}

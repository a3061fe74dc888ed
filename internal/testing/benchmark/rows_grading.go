//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

const cppChecker = `#include <stdio.h>
int main(int, char **argv) {
	long long got, want;
	return fscanf(fopen(argv[2], "r"), "%lld", &got) != 1 || fscanf(fopen(argv[3], "r"), "%lld", &want) != 1 || got != want;
}`

func gradingRows() []scenario {
	return []scenario{{"checker", checker}, {"cases", manyCases}, {"compare", compareAlone}, {"large-output", largeOutput}}
}

// successorCases are for a program that prints the number after the one that it reads.
func successorCases(first int64, count int) (cases []object) {
	for i := range int64(count) {
		cases = append(cases, object{"stdin": fmt.Sprintln(first + i), "expected_stdout": fmt.Sprintln(first + i + 1)})
	}
	return cases
}

// testSide has run_tests judge cppReading. Its source repeats, so that the build is left out, and the cases change.
func (c *client) testSide(name string, checker object) side {
	return side{name, func(n int64) (time.Duration, error) {
		arguments := object{"language": "cpp", "code": cppReading, "cases": successorCases(n, testCases), "checker": checker}
		start := time.Now()
		r, err := c.run("run_tests", arguments)
		if err == nil && r.Passed != testCases {
			err = fmt.Errorf("%d of %d cases passed", r.Passed, testCases)
		}
		return time.Since(start), err
	}}
}

func checker(t *scenarioRun) ([]row, error) {
	if _, err := t.toolchain(t.ctx, "cpp"); err != nil {
		return nil, err
	}
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	without := c.testSide("no checker", nil)
	return t.compare("100 cases of C++ with a C++ checker, both built before", pace{rounds: 3, calls: 3},
		map[string]target{without.name: atMost(2)}, c.testSide("Sandpit", object{"language": "cpp", "code": cppChecker}), without)
}

// manyCases goes through a batch, since one request holds only so many.
func manyCases(t *scenarioRun) ([]row, error) {
	perLine := min(t.count(engine.MaxCases), engine.MaxCases)
	// The first is left out: it pays for discovery.
	var times, peaks [3]series
	for i, lines := range []int{1, 1, 10} {
		request := func(n int64) object {
			return object{"language": "bash", "code": "read -r n; echo $((n + 1))", "cases": successorCases(n, perLine)}
		}
		took, peak, err := t.runBatch(lines, request, func(_ int64, r result) bool { return r.Passed == perLine })
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%d Bash cases", lines*perLine)
		times[i], peaks[i] = single(name, took.Seconds(), "s"), single(name, peak, "MiB")
	}
	return []row{
		ratio("Time of "+times[2].name, times[2], times[1], atMost(10*noiseMargin)),
		ratio("Peak memory of "+peaks[2].name, peaks[2], peaks[1], target{}),
	}, nil
}

//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/sandpit/sandpit/internal/engine/judge/compare"
)

// writeNumbers writes about 100 MB of numbers, each in that format, and returns the file's path.
func (t *scenarioRun) writeNumbers(name, format string) (string, error) {
	path := filepath.Join(t.dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	w := bufio.NewWriter(file)
	for i := range t.count(6_250_000) {
		fmt.Fprintf(w, format, 1e5+float64(i)/7)
	}
	return path, errors.Join(w.Flush(), file.Close())
}

const expectedFormat = "%.8f\n"

// outputs are what a program might print for numbers in expectedFormat.
var outputs = []struct {
	name, format string
	tolerance    *float64
}{
	{"equal bytes", expectedFormat, nil},
	{"other white space throughout", "%.8f ", nil},
	{"other digits throughout, with a tolerance", "%.9f\n", new(1e-6)},
}

// cmpSide reads two equal files, since cmp stops at the first difference.
func (t *scenarioRun) cmpSide() (cmp side, expected string, err error) {
	if expected, err = t.writeNumbers("expected", expectedFormat); err != nil {
		return cmp, "", err
	}
	same, err := t.writeNumbers("same", expectedFormat)
	return side{"`cmp` of equal files", func(int64) (time.Duration, error) {
		start := time.Now()
		_, err := output(t.command(nil, "cmp", expected, same))
		return time.Since(start), err
	}}, expected, err
}

// compareAlone reads both sides from files, in the benchmark's own process.
func compareAlone(t *scenarioRun) (rows []row, err error) {
	cmp, expected, err := t.cmpSide()
	if err != nil {
		return nil, err
	}
	var allocated uint64
	for _, o := range outputs {
		got, err := t.writeNumbers("got", o.format)
		if err != nil {
			return nil, err
		}
		own := side{"Sandpit", func(int64) (time.Duration, error) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			start := time.Now()
			err := compareFiles(compare.Rule{Mode: compare.Tokens, Tolerance: o.tolerance}, expected, got)
			took := time.Since(start)
			runtime.ReadMemStats(&after)
			allocated = max(allocated, after.TotalAlloc-before.TotalAlloc)
			return took, err
		}}
		some, err := t.compare("100 MB by tokens: "+o.name, pace{rounds: 3, calls: 3},
			map[string]target{cmp.name: atMost(2)}, own, cmp)
		if err != nil {
			return nil, err
		}
		rows = append(rows, some...)
	}
	most := single("", float64(allocated)/1024, "KiB")
	return append(rows, absolute("Most memory that one comparison allocates", most, target{})), nil
}

func compareFiles(rule compare.Rule, expectedPath, gotPath string) error {
	expected, err := os.Open(expectedPath)
	if err != nil {
		return err
	}
	defer expected.Close()
	got, err := os.Open(gotPath)
	if err != nil {
		return err
	}
	defer got.Close()
	comparison := rule.Output(expected)
	if _, err := io.Copy(comparison, got); err != nil {
		return err
	}
	difference, err := comparison.FirstDifference()
	if difference != "" {
		return errors.New(difference)
	}
	return err
}

// largeOutput has a whole batch judge a program that prints a mounted file.
func largeOutput(t *scenarioRun) ([]row, error) {
	cmp, expected, err := t.cmpSide()
	if err != nil {
		return nil, err
	}
	printed, err := t.writeNumbers("mounted/printed", expectedFormat)
	if err != nil {
		return nil, err
	}
	request := func(int64) object {
		return object{
			"language": "bash", "code": `cat "$1"`, "args": []string{printed},
			"expected_file": filepath.Base(expected), "compare": "tokens", "max_output": 1000,
		}
	}
	peaks := series{unit: "MiB"}
	own := side{"Sandpit", func(int64) (time.Duration, error) {
		passed := func(_ int64, r result) bool { return r.Passed == 1 }
		took, peak, err := t.runBatch(1, request, passed, "--mount", filepath.Dir(printed))
		peaks.values = append(peaks.values, peak)
		return took, err
	}}
	piped := side{"`cat` piped to `cmp`", func(int64) (time.Duration, error) {
		start := time.Now()
		_, err := output(t.command(pathOnly(), "sh", "-c", `cat "$0" | cmp - "$1"`, printed, expected))
		return time.Since(start), err
	}}
	rows, err := t.compare("A batch of one case that prints 100 MB, by tokens", pace{rounds: 3, calls: 3}, nil, own, cmp, piped)
	if err != nil {
		return nil, err
	}
	return append(rows, absolute("Its peak memory", peaks, target{})), nil
}

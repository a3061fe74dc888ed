//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"time"
)

// noiseMargin is room for noise, since each batch runs once and its targets are equalities.
const noiseMargin = 1.05

func batchRows() []scenario { return []scenario{{"batch", batchScaling}} }

func batchScaling(t *scenarioRun) ([]row, error) {
	if t.batch == 0 {
		return nil, fmt.Errorf("%w without -batch", errSkipped)
	}
	// The first is left out: it pays for discovery.
	var times, peaks [3]series
	for i, size := range []int{1, t.batch, 10 * t.batch} {
		took, peak, err := t.runBatch(size)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("a batch of %d", size)
		times[i], peaks[i] = single(name, took.Seconds(), "s"), single(name, peak, "MiB")
	}
	return []row{
		ratio("Time of "+times[2].name, times[2], times[1], atMost(10*noiseMargin)),
		ratio("Peak memory of "+peaks[2].name, peaks[2], peaks[1], atMost(noiseMargin)),
	}, nil
}

// runBatch returns the time to the last result, and the peak resident size of the sandpit process in MiB.
func (t *scenarioRun) runBatch(size int) (took time.Duration, peak float64, err error) {
	if err := t.awaitIdle(); err != nil {
		return 0, 0, err
	}
	first := t.serial.Add(int64(size)) - int64(size)
	start := time.Now()
	s, err := t.start(t.sandpit("batch", "-"))
	if err != nil {
		return 0, 0, err
	}
	// The input stays open until the peak has been read, which needs a live process.
	defer s.stdin.Close()
	go func() {
		// A failed write shows below, as a missing result.
		input := bufio.NewWriter(s.stdin)
		encoder := json.NewEncoder(input)
		for i := range int64(size) {
			_ = encoder.Encode(object{"language": python.id, "code": python.program.with(first + i)})
		}
		_ = input.Flush()
	}()
	for i := range int64(size) {
		line, err := s.readLine()
		if err != nil {
			return 0, 0, err
		}
		var r result
		if json.Unmarshal(line, &r) != nil || r.Status != "ok" || expect(first+i, r.Stdout) != nil {
			return 0, 0, fmt.Errorf("result %d is wrong: %s", i+1, line)
		}
	}
	took = time.Since(start)
	peak, err = mebibytes(fmt.Sprintf("/proc/%d/status", s.pid), "VmHWM")
	return took, peak, err
}

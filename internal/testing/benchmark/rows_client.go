//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed clients.py
var pythonClients string

// mapTarget is 90% of a batch's throughput, as a ratio of times.
const mapTarget = 1.11

func clientRows() []scenario {
	return []scenario{{"client", clientOverhead}, {"client-map", clientMap}}
}

func clientOverhead(t *scenarioRun) (rows []row, err error) {
	c, err := t.serve()
	if err != nil {
		return nil, err
	}
	for _, place := range []string{"session", "run"} {
		var sides []side
		for _, way := range [][2]string{{"http.client", "bare"}, {"`Sandpit`", "sync"}, {"`AsyncSandpit`", "async"}} {
			s, err := t.inPython(way[0], 1, way[1], c.url, place)
			if err != nil {
				return nil, err
			}
			sides = append(sides, s)
		}
		all, err := t.measure(pace{rounds: 3, calls: 300}, sides...)
		if err != nil {
			return nil, err
		}
		work := map[string]string{"session": "A session call by ", "run": "Python, back to back, by "}[place]
		for _, own := range all[1:] {
			rows = append(rows, difference(work+own.name, own, all[0], atMost(1)))
		}
	}
	return rows, nil
}

func clientMap(t *scenarioRun) (rows []row, err error) {
	size := t.count(1000)
	sides := []side{{"`sandpit batch`", func(int64) (time.Duration, error) {
		request := func(n int64) object { return object{"language": python.id, "code": python.program.with(n)} }
		took, _, err := t.runBatch(size, request, func(n int64, r result) bool { return expect(n, r.Stdout) == nil })
		return took, err
	}}}
	for _, way := range [][2]string{{"`Sandpit.map`", "sync-map"}, {"`AsyncSandpit.map`", "async-map"}} {
		s, err := t.inPython(way[0], size, way[1])
		if err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	// The host's speed drifts by more than the target allows, so the sides take many short turns.
	all, err := t.measure(pace{rounds: 12, calls: 1, runs: size}, sides...)
	if err != nil {
		return nil, err
	}
	batch := all[0]
	for _, own := range all[1:] {
		rows = append(rows,
			ratio(fmt.Sprintf("%d Python programs by %s", size, own.name), own, batch, atMost(mapTarget)),
			ratio("CPU time a run, on the whole machine", own.with(own.machineCPU), batch.with(batch.machineCPU), target{}))
	}
	return rows, nil
}

// inPython starts clients.py with the clone's package. Each call runs that many programs, and is timed there.
func (t *scenarioRun) inPython(name string, programs int, args ...string) (side, error) {
	clone, err := output(exec.CommandContext(t.ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return side{}, fmt.Errorf("find the Python package (run the benchmark in a clone): %w", err)
	}
	env := append(t.sandpit().Env, "SANDPIT_BIN="+t.binary, "PYTHONDONTWRITEBYTECODE=1",
		"PYTHONPATH="+filepath.Join(strings.TrimSpace(clone), "python", "src"))
	s, err := t.start(t.command(env, t.python, append([]string{"-c", pythonClients}, args...)...))
	return side{name, func(int64) (time.Duration, error) {
		first, sources := t.serial.Add(int64(programs))-int64(programs), make([]string, programs)
		for i := range sources {
			sources[i] = python.program.with(first + int64(i))
		}
		if err := json.NewEncoder(s.stdin).Encode(sources); err != nil {
			return 0, s.explain(err)
		}
		line, err := s.readLine()
		if err != nil {
			return 0, err
		}
		var reply struct {
			Nanoseconds time.Duration
			Printed     []string
		}
		if json.Unmarshal(line, &reply) != nil || len(reply.Printed) != programs {
			return 0, fmt.Errorf("the reply is wrong: %.2000s", line)
		}
		for i, printed := range reply.Printed {
			if err := expect(first+int64(i), printed); err != nil {
				return 0, err
			}
		}
		return reply.Nanoseconds, nil
	}}, err
}

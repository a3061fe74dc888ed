//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A program is source with one %d. Whatever number goes there, it prints the next one.
type program string

func (p program) with(n int64) string { return fmt.Sprintf(string(p), n) }

func expect(n int64, printed string) error {
	if want := fmt.Sprintln(n + 1); printed != want {
		return fmt.Errorf("printed %.500q, want %q", printed, want)
	}
	return nil
}

// A side is one way to do a row's work.
type side struct {
	name string
	// call does the work for a number that no other call gets, and checks the output.
	call func(n int64) (time.Duration, error)
}

// timed makes the side that hands p's source to run.
func timed(name string, p program, run func(code string) (printed string, err error)) side {
	return side{name, func(n int64) (time.Duration, error) {
		code := p.with(n)
		start := time.Now()
		printed, err := run(code)
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		return took, expect(n, printed)
	}}
}

// side runs p through run_code.
func (c *client) side(language string, p program) side {
	return timed("Sandpit", p, func(code string) (string, error) {
		r, err := c.run("run_code", object{"language": language, "code": code})
		return r.Stdout, err
	})
}

// direct starts argv with p's source as its last argument.
func (t *scenarioRun) direct(name string, p program, env []string, argv ...string) side {
	return timed(name, p, func(code string) (string, error) {
		return output(t.command(env, argv[0], slices.Concat(argv[1:], []string{code})...))
	})
}

// pace says how calls follow each other. It is the same for every side of a row.
type pace struct {
	// Each side makes a block of calls in each round, so that drift meets all alike.
	rounds, calls int
	pause         time.Duration
	// refilled waits before each call until the servers are quiet.
	refilled bool
	// runs is how many programs a call runs. With it, CPU time is measured too.
	runs int
}

// measure times the sides in turn. A block starts only when the servers are quiet, so
// that no side pays for another's refill. Its first call is left out: that one follows
// a longer rest than the pace gives, or fills a cache.
func (t *scenarioRun) measure(p pace, sides ...side) ([]series, error) {
	all := make([]series, len(sides))
	for i, s := range sides {
		all[i].name, all[i].unit = s.name, "ms"
		// CPU time covers the whole of a block, so a server's start and its build must come before.
		if p.runs > 0 {
			if _, err := s.call(t.serial.Add(1)); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	for range min(p.rounds, t.count(p.rounds)) {
		for i, s := range sides {
			if err := t.measureBlock(p, s, &all[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return all, nil
}

func (t *scenarioRun) measureBlock(p pace, s side, samples *series) error {
	if err := t.awaitIdle(); err != nil {
		return err
	}
	before, calls := readCPU(), 1+t.count(p.calls)
	for call := range calls {
		if call > 0 && p.refilled {
			if err := t.awaitIdle(); err != nil {
				return err
			}
		}
		if call > 0 {
			if err := t.sleep(p.pause); err != nil {
				return err
			}
		}
		took, err := s.call(t.serial.Add(1))
		if err != nil {
			return err
		}
		if call > 0 {
			samples.values = append(samples.values, milliseconds(took))
		}
	}
	if p.runs == 0 {
		return nil
	}
	// The teardown and the refill that follow the last reply are part of the cost.
	if err := t.awaitIdle(); err != nil {
		return err
	}
	after, runs := readCPU(), float64(calls*p.runs)
	samples.machineCPU = append(samples.machineCPU, milliseconds(after.busySince(before))/runs)
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// compare gives a row for each other side: the ratio of own to it, against the target under its name.
func (t *scenarioRun) compare(work string, p pace, targets map[string]target, own side, others ...side) ([]row, error) {
	all, err := t.measure(p, append([]side{own}, others...)...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, other := range all[1:] {
		rows = append(rows, ratio(work, all[0], other, targets[other.name]))
	}
	if p.runs == 0 {
		return rows, nil
	}
	for _, other := range all[1:] {
		rows = append(rows, ratio("CPU time a run, on the whole machine",
			all[0].with(all[0].machineCPU), other.with(other.machineCPU), target{}))
	}
	return rows, nil
}

// series is one side's samples.
type series struct {
	name, unit string
	values     []float64
	// machineCPU has the CPU time a run, one sample a block.
	machineCPU []float64
}

func (s series) with(values []float64) series {
	return series{name: s.name, unit: s.unit, values: values}
}

func single(name string, value float64, unit string) series {
	return series{name: name, unit: unit, values: []float64{value}}
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s.values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// p99 is by nearest rank, so with under 100 samples it is the largest.
func (s series) p99() float64 {
	return slices.Sorted(slices.Values(s.values))[int(math.Ceil(float64(99*len(s.values))/100))-1]
}

// cells returns the p50 and p99 columns.
func (s series) cells() (p50, p99 string) {
	if len(s.values) > 0 {
		p50 = quantity(s.median(), s.unit)
	}
	if len(s.values) > 1 {
		p99 = quantity(s.p99(), s.unit)
	}
	return p50, p99
}

// quantity shows three significant digits, or all the whole ones.
func quantity(value float64, unit string) string {
	decimals := 0
	if value != 0 {
		decimals = min(4, max(0, 2-int(math.Floor(math.Log10(math.Abs(value))))))
	}
	return strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, value, unit))
}

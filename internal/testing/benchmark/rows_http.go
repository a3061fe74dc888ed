//go:build linux

package main

import (
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

func httpRows() []scenario {
	return []scenario{{"http", httpOverhead}, {"throughput", throughput}}
}

// httpOverhead uses session calls, which vary least.
func httpOverhead(t *scenarioRun) ([]row, error) {
	var sides []side
	for _, transport := range []struct {
		name  string
		start func() (*client, error)
	}{{"HTTP", t.serve}, {"stdio", t.mcp}} {
		c, err := transport.start()
		if err != nil {
			return nil, err
		}
		s, err := c.session(transport.name, "pass")
		if err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	return t.added("A session call over HTTP", pace{rounds: 3, calls: 200}, atMost(1), sides[0], sides[1])
}

// throughput keeps a server busy with two clients a core, which share those cores with it.
func throughput(t *scenarioRun) (rows []row, err error) {
	c, err := t.serve()
	if err != nil {
		return nil, err
	}
	cores := runtime.NumCPU()
	for _, load := range []struct {
		oneLiner
		calls int
	}{{python, 150}, {javascript, 50}, {bash, 150}} {
		if _, err := t.toolchain(t.ctx, load.id); err != nil {
			return nil, err
		}
		s := c.side(load.id, load.program)
		if _, err := s.call(0); err != nil {
			return nil, err
		}
		if err := t.awaitIdle(); err != nil {
			return nil, err
		}
		calls := t.count(load.calls)
		times := series{unit: "ms", values: make([]float64, 2*cores*calls)}
		var clients errgroup.Group
		start := time.Now()
		for i := range 2 * cores {
			clients.Go(func() error {
				for j := range calls {
					took, err := s.call(t.serial.Add(1))
					if err != nil {
						return err
					}
					times.values[i*calls+j] = took.Seconds() * 1000
				}
				return nil
			})
		}
		if err := clients.Wait(); err != nil {
			return nil, err
		}
		rate := float64(len(times.values)) / time.Since(start).Seconds() / float64(cores)
		work := load.name + " over HTTP, two clients a core"
		rows = append(rows, row{work: work, own: times, figure: rate, unit: "runs/s a core"})
	}
	return rows, nil
}

//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"
)

// The pools' ten minutes are counted from the last call, and their teardown follows.
const longIdle = 10*time.Minute + 15*time.Second

func idleRows() []scenario {
	return []scenario{{"idle", idle}, {"idle-heavy", idleHeavy}}
}

// use makes two calls of each side, since a fork server serves from the second, and returns the memory then held.
func (t *scenarioRun) use(name string, sides ...side) (series, error) {
	for _, s := range append(sides, sides...) {
		if _, err := s.call(t.serial.Add(1)); err != nil {
			return series{}, err
		}
		if err := t.awaitIdle(); err != nil {
			return series{}, err
		}
	}
	size, err := t.restingMemory()
	return single(name, size, "MiB"), err
}

func (t *scenarioRun) usedServer() (*client, series, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, series{}, err
	}
	size, err := t.use("before", c.side(python.id, python.program), c.side(javascript.id, javascript.program))
	return c, size, err
}

func idle(t *scenarioRun) ([]row, error) {
	_, size, err := t.usedServer()
	if err != nil {
		return nil, err
	}
	before, start := readActivity(), time.Now()
	if len(before.threads) == 0 {
		return nil, errors.New("this kernel has no /proc/PID/schedstat to read CPU time from")
	}
	if err := t.sleep(time.Duration(t.count(10)) * time.Second); err != nil {
		return nil, err
	}
	share := 100 * readActivity().since(before).Seconds() / time.Since(start).Seconds()
	return []row{
		absolute("Idle memory with the default pools", size, under(150)),
		absolute("Idle CPU", single("", share, "% of a core"), under(0.1)),
	}, nil
}

func idleHeavy(t *scenarioRun) (rows []row, err error) {
	c, before, err := t.usedServer()
	if err != nil {
		return nil, err
	}
	for _, heavy := range []struct {
		name string
		side side
	}{{"pandas", c.side("python", pandasProgram)}, {"matplotlib", c.chart()}, {"Java", c.side("java", javaProgram)}} {
		after, err := t.use(before.name, heavy.side)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", heavy.name, err)
		}
		rows, before = append(rows, difference("Idle memory after "+heavy.name, after, before, atMost(120))), after
	}
	if !t.longIdle {
		return rows, nil
	}
	if err := t.sleep(longIdle); err != nil {
		return nil, err
	}
	size, err := t.use("")
	return append(rows, absolute("The same server after ten idle minutes", size, under(40))), err
}

//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"time"
)

//go:embed kernel.py
var kernelClient string

const (
	kernelName = "ipykernel"
	fileCount  = 1000
)

func sessionRows() []scenario {
	return []scenario{{"session", session}, {"files-held", filesHeld}, {"files-made", filesMade}}
}

// session starts a Python session with setup, and returns the side that runs one-liners in it.
func (c *client) session(name, setup string) (side, error) {
	first, err := c.run("run_code", object{"language": "python", "code": setup, "session": "new"})
	return timed(name, python.program, func(code string) (string, error) {
		r, err := c.run("run_code", object{"language": "python", "code": code, "session": first.Session})
		return r.Stdout, err
	}), err
}

func session(t *scenarioRun) ([]row, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	own, err := c.session("Sandpit", "pass")
	if err != nil {
		return nil, err
	}
	others := []side{t.direct(directName, python.program, nil, t.python, python.flag)}
	if t.ipykernel != "" {
		kernel, err := t.inKernel()
		if err != nil {
			return nil, err
		}
		others = append(others, kernel)
	}
	return t.compare("A call in a Python session", pace{rounds: 2, calls: 100},
		map[string]target{directName: atMost(0.1), kernelName: under(1)}, own, others...)
}

// inKernel takes its times from the Jupyter client, so that the pipe to it is not counted.
func (t *scenarioRun) inKernel() (side, error) {
	s, err := t.start(t.command([]string{"HOME=" + t.dir, "TMPDIR=" + t.dir}, t.ipykernel, "-c", kernelClient))
	return side{kernelName, func(n int64) (time.Duration, error) {
		if _, err := fmt.Fprintln(s.stdin, python.program.with(n)); err != nil {
			return 0, s.explain(err)
		}
		line, err := s.readLine()
		if err != nil {
			return 0, err
		}
		var cell struct {
			Nanoseconds time.Duration
			Stdout      string
		}
		if err := json.Unmarshal(line, &cell); err != nil {
			return 0, err
		}
		return cell.Nanoseconds, expect(n, cell.Stdout)
	}}, err
}

// writeFiles is Python that fills the folder which an expression names.
func writeFiles(folder string) string {
	return fmt.Sprintf("import os\nfolder = %s\nfor i in range(%d):\n"+
		"    with open(f'{folder}/{i}.txt', 'w') as f: f.write('x')\n", folder, fileCount)
}

// added gives the row for what own takes beyond base.
func (t *scenarioRun) added(work string, p pace, goal target, own, base side) ([]row, error) {
	all, err := t.measure(p, own, base)
	if err != nil {
		return nil, err
	}
	return []row{difference(work, all[0], all[1], goal)}, nil
}

func filesHeld(t *scenarioRun) ([]row, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	full, err := c.session("Sandpit", writeFiles("'.'"))
	if err != nil {
		return nil, err
	}
	empty, err := c.session("an empty session", "pass")
	if err != nil {
		return nil, err
	}
	return t.added("A call in a session that holds 1,000 files", pace{rounds: 2, calls: 50}, under(20), full, empty)
}

func filesMade(t *scenarioRun) ([]row, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	writing := func(name, folder string, listed int) side {
		return timed(name, program(writeFiles(folder))+python.program, func(code string) (string, error) {
			r, err := c.run("run_code", object{"language": "python", "code": code})
			count := len(r.Files)
			for _, group := range r.MoreFiles {
				count += group.Count
			}
			if err == nil && count != listed {
				err = fmt.Errorf("the reply has %d files, want %d", count, listed)
			}
			return r.Stdout, err
		})
	}
	return t.added("A run that makes 1,000 files, listed and kept", pace{rounds: 2, calls: 7, refilled: true}, under(20),
		writing("Sandpit", "'.'", fileCount), writing("the same in `$TMPDIR`", "os.environ['TMPDIR']", 0))
}

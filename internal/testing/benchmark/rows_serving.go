//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

func servingRows() []scenario {
	return []scenario{{"stream", stream}, {"upload", upload}, {"waiting", waiting}, {"callers", callers}}
}

// api starts a server, and returns a client of its JSON API and its pid.
func (t *scenarioRun) api(env ...string) (*livetest.Server, int, error) {
	s, url, err := t.listen(env...)
	if err != nil {
		return nil, 0, err
	}
	c := livetest.At(url)
	t.cleanups = append(t.cleanups, c.Client.CloseIdleConnections)
	return c, s.pid, nil
}

// upTo scales a size that a target names, which a larger -scale must not raise.
func (t *scenarioRun) upTo(size int) int { return min(size, t.count(size)) }

// clockProgram prints that many lines, each with the time at which it was written.
const clockProgram program = `import time
for _ in range(%d):
    time.sleep(0.01)
    print(time.time_ns(), flush=True)`

// delays returns how long ago each line was written, as of its arrival. It leaves out the first, which also starts the reply.
func delays(output io.Reader, lines int) (late []float64, _ error) {
	scanner := bufio.NewScanner(output)
	for scanner.Scan() {
		written, err := strconv.ParseInt(scanner.Text(), 10, 64)
		if err != nil {
			return nil, err
		}
		late = append(late, milliseconds(time.Since(time.Unix(0, written))))
	}
	if len(late) != lines {
		return nil, errors.Join(fmt.Errorf("%d lines came, and not %d", len(late), lines), scanner.Err())
	}
	return late[1:], scanner.Err()
}

func stream(t *scenarioRun) ([]row, error) {
	c, _, err := t.api()
	if err != nil {
		return nil, err
	}
	lines := 1 + t.upTo(100)
	code := clockProgram.with(int64(lines))
	own, direct := series{name: "Sandpit", unit: "ms"}, series{name: "a direct pipe", unit: "ms"}
	for range t.count(3) {
		err := errors.Join(t.timeLines(&own, lines, func(w io.Writer) error { return t.streamTo(w, c, code) }),
			t.timeLines(&direct, lines, func(w io.Writer) error {
				cmd := t.command(nil, t.python, python.flag, code)
				cmd.Stdout = w
				return cmd.Run()
			}))
		if err != nil {
			return nil, err
		}
	}
	return []row{difference("A line's way to a streaming client", own, direct, atMost(5))}, nil
}

// timeLines adds the delays of what run writes. Each side writes to a real pipe, so a direct start's lines take no detour.
func (t *scenarioRun) timeLines(samples *series, lines int, run func(io.Writer) error) error {
	if err := t.awaitIdle(); err != nil {
		return err
	}
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	var running errgroup.Group
	running.Go(func() error {
		defer write.Close()
		return run(write)
	})
	late, err := delays(read, lines)
	read.Close()
	samples.values = append(samples.values, late...)
	return errors.Join(err, running.Wait())
}

func (t *scenarioRun) streamTo(w io.Writer, c *livetest.Server, code string) error {
	request := livetest.JSON(object{"language": python.id, "code": code})
	for event, err := range c.Events(t.ctx, http.MethodPost, "/v1/run", request) {
		if err == nil && event.Name == "stdout" {
			_, err = io.WriteString(w, event.Text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func upload(t *scenarioRun) ([]row, error) {
	c, pid, err := t.api()
	if err != nil {
		return nil, err
	}
	// The copy goes to the disk that uploads do.
	dir, err := os.MkdirTemp(t.cacheDir, "upload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	size, source, copied := t.upTo(1024), filepath.Join(dir, "source"), filepath.Join(dir, "copy")
	if err := cmp.Or(writeRandom(source, size), t.awaitIdle()); err != nil {
		return nil, err
	}
	status := fmt.Sprintf("/proc/%d/status", pid)
	before, err := mebibytes(status, "VmRSS")
	if err != nil {
		return nil, err
	}
	var last string
	own := side{"Sandpit", func(int64) (time.Duration, error) {
		if last != "" {
			if err := c.DeleteUpload(t.ctx, last); err != nil {
				return 0, err
			}
		}
		file, err := os.Open(source)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		start := time.Now()
		last, err = c.Upload(t.ctx, file)
		return time.Since(start), err
	}}
	cp := side{"`cp`", func(int64) (time.Duration, error) {
		_ = os.Remove(copied) // The first call finds none.
		start := time.Now()
		_, err := output(t.command(nil, "cp", "--reflink=never", source, copied))
		return time.Since(start), err
	}}
	work := fmt.Sprintf("An upload of %d MiB", size)
	rows, err := t.compare(work, pace{rounds: 3, calls: 2}, map[string]target{cp.name: atMost(2)}, own, cp)
	if err != nil {
		return nil, err
	}
	peak, err := mebibytes(status, "VmHWM")
	added := difference("The server's peak memory", single("", peak, "MiB"), single("before", before, "MiB"), under(20))
	return append(rows, added), errors.Join(err, t.checkUpload(c, last, source))
}

// writeRandom makes a file with no holes for cp to skip.
func writeRandom(path string, mebibytes int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, int64(mebibytes)<<20)
	return errors.Join(err, file.Sync(), file.Close())
}

func (t *scenarioRun) checkUpload(c *livetest.Server, id, source string) error {
	want, err := output(t.command(nil, "cksum", source))
	if err != nil {
		return err
	}
	r, err := c.Run(t.ctx, sandpit.Request{Language: "bash", Code: "cksum", StdinUpload: id})
	if err == nil && strings.TrimSpace(r.Stdout)+" "+source+"\n" != want {
		err = fmt.Errorf("the upload's checksum is %q (%s), and the file's %q", r.Stdout, r.Error, want)
	}
	return err
}

// plainCall runs a Python one-liner on /v1/run.
func (t *scenarioRun) plainCall(name string, c *livetest.Server) side {
	return timed(name, python.program, func(code string) (string, error) {
		r, err := c.Run(t.ctx, sandpit.Request{Language: python.id, Code: code})
		if err == nil && r.Status != sandpit.StatusOK {
			err = fmt.Errorf("%s: %s", r.Status, r.Error)
		}
		return r.Stdout, err
	})
}

// beside measures what a crowd at one server adds to its idle memory and to a plain call, against another server.
func (t *scenarioRun) beside(crowd string, crowded, other *livetest.Server, gather func() error) ([]row, error) {
	own, base := t.plainCall("Sandpit", crowded), t.plainCall("a server without", other)
	// A new server's memory has yet to settle.
	if _, err := t.use("", own, base); err != nil {
		return nil, err
	}
	before, err := t.use("before", own, base)
	if err != nil {
		return nil, err
	}
	if err := gather(); err != nil {
		return nil, err
	}
	after, err := t.use("", own, base)
	if err != nil {
		return nil, err
	}
	rows, err := t.compare("Python beside "+crowd, pace{rounds: 6, calls: 300},
		map[string]target{base.name: atMost(1.1)}, own, base)
	return append(rows, difference("Idle memory of both servers, with "+crowd, after, before, target{})), err
}

func waiting(t *scenarioRun) ([]row, error) {
	c, _, err := t.api("SANDPIT_MAX_TIMEOUT=24h")
	if err != nil {
		return nil, err
	}
	other, _, err := t.api()
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(t.ctx)
	defer hangUp()
	const day = 24 * 60 * 60 * 1000
	long, err := c.Run(ctx, sandpit.Request{Language: "bash", Code: "sleep 1d", TimeoutMS: day, WaitMS: 1})
	if err != nil || long.Status != sandpit.StatusRunning {
		return nil, errors.Join(err, fmt.Errorf("the long run is %q: %s", long.Status, long.Error))
	}
	count, path := t.upTo(1000), "/v1/runs/"+long.ID
	var clients errgroup.Group
	allWait := func() error {
		open, err := c.Metric(ctx, "sandpit_open_requests")
		if err == nil && int(open) < count {
			err = fmt.Errorf("%v of %d clients wait", open, count)
		}
		return err
	}
	rows, err := t.beside(fmt.Sprint(count, " waiting clients"), c, other, func() error {
		for range count {
			clients.Go(func() error {
				return c.Call(ctx, http.StatusOK, nil, http.MethodGet, fmt.Sprint(path, "?wait_ms=", day), nil)
			})
		}
		return t.await(&server{}, allWait)
	})
	if err == nil {
		err = allWait()
	}
	// A server that is told to end waits for its long runs, so this one is stopped even after an interrupt.
	if stopping := c.Call(context.WithoutCancel(ctx), http.StatusOK, nil, http.MethodDelete, path, nil); stopping != nil {
		return nil, errors.Join(err, stopping)
	}
	return rows, errors.Join(err, clients.Wait())
}

func callers(t *scenarioRun) ([]row, error) {
	count := max(2, t.upTo(100))
	token := func(i int) string { return fmt.Sprint("token-of-", i) }
	var tokens, config strings.Builder
	for i := range count {
		fmt.Fprintf(&tokens, "c%d %s\n", i, token(i))
		fmt.Fprintf(&config, "[caller.c%d]\nmemory = \"%dMiB\"\nenv = [\"CALLER=%[1]d\"]\n", i, 1024-i)
	}
	if err := cmp.Or(t.save("tokens", tokens.String()), t.save("config.toml", config.String())); err != nil {
		return nil, err
	}
	tokenFile := "SANDPIT_TOKEN_FILE=" + filepath.Join(t.dir, "tokens")
	c, _, err := t.api(tokenFile, "SANDPIT_CONFIG="+filepath.Join(t.dir, "config.toml"))
	if err != nil {
		return nil, err
	}
	other, _, err := t.api(tokenFile)
	if err != nil {
		return nil, err
	}
	return t.beside(fmt.Sprint(count, " callers' policies"), c.As(token(0)), other.As(token(0)), func() error {
		for i := range count {
			request := sandpit.Request{Language: python.id, Code: `import os; print(os.getenv("CALLER"))`}
			r, err := c.As(token(i)).Run(t.ctx, request)
			if err != nil || r.Stdout != fmt.Sprintln(i) {
				return errors.Join(err, fmt.Errorf("caller %d printed %q: %s", i, r.Stdout, r.Error))
			}
		}
		return nil
	})
}

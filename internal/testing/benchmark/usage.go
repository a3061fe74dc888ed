//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// status returns the fields of a stat file that follow the name: state, parent and so on.
func status(dir string) []string {
	data, _ := os.ReadFile(dir + "/stat")
	text := string(data)
	return strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
}

// descendants lists the /proc folders of every process below the benchmark.
func descendants() (dirs []string) {
	for _, pid := range livetest.Descendants(os.Getpid()) {
		dirs = append(dirs, "/proc/"+strconv.Itoa(pid))
	}
	return dirs
}

// activity is the CPU time of each thread below the benchmark.
type activity struct {
	threads map[string]time.Duration
	running bool
}

func readActivity() activity {
	a := activity{threads: map[string]time.Duration{}}
	for _, dir := range descendants() {
		threads, _ := filepath.Glob(dir + "/task/*")
		for _, thread := range threads {
			if fields := status(thread); len(fields) > 0 && (fields[0] == "R" || fields[0] == "D") {
				a.running = true
			}
			data, _ := os.ReadFile(thread + "/schedstat")
			var used time.Duration
			if _, err := fmt.Sscan(string(data), &used); err == nil {
				a.threads[thread] = used
			}
		}
	}
	return a
}

func (a activity) since(before activity) (used time.Duration) {
	for thread, total := range a.threads {
		used += total - before.threads[thread]
	}
	return used
}

// awaitIdle waits until no server is refilling a pool or tearing a sandbox down.
func (t *scenarioRun) awaitIdle() error {
	deadline := time.Now().Add(2 * time.Minute)
	for before := readActivity(); time.Now().Before(deadline); {
		if err := t.sleep(50 * time.Millisecond); err != nil {
			return err
		}
		now := readActivity()
		if !now.running && now.since(before) < time.Millisecond {
			return nil
		}
		before = now
	}
	return errors.New("the servers were still busy two minutes after their last call")
}

// mebibytes reads a line such as "Pss: 1024 kB".
func mebibytes(file, key string) (float64, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut("\n"+string(data), "\n"+key+":")
	var size float64
	if _, err := fmt.Sscan(rest, &size); err != nil {
		return 0, fmt.Errorf("%s has no %s", file, key)
	}
	return size / 1024, nil
}

// restingMemory returns the PSS of every process below the benchmark once they are quiet, in MiB.
func (t *scenarioRun) restingMemory() (total float64, err error) {
	// A guest that is left over waits a second for another sandbox.
	if err := cmp.Or(t.sleep(1200*time.Millisecond), t.awaitIdle()); err != nil {
		return 0, err
	}
	for _, pid := range livetest.AddressSpaces(livetest.Descendants(os.Getpid())) {
		dir := "/proc/" + strconv.Itoa(pid)
		size, err := mebibytes(dir+"/smaps_rollup", "Pss")
		if fields := status(dir); err != nil && len(fields) > 0 && fields[0] != "Z" {
			return 0, fmt.Errorf("read a sandbox's memory, which may need root: %w", err)
		}
		total += size
	}
	return total, nil
}

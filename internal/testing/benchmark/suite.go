//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// suite is what the scenarios of one run share.
type suite struct {
	options
	work   string
	table  *toolchain.Table
	finder *toolchain.Finder
	// used has the toolchains that a row ran, for the table's heading.
	used   map[string]*toolchain.Toolchain
	serial atomic.Int64
}

func newSuite(ctx context.Context, o options, work string) (_ *suite, err error) {
	b := &suite{options: o, work: work, used: map[string]*toolchain.Toolchain{}}
	// Numbers from the clock never meet a build that an earlier run cached.
	b.serial.Store(time.Now().UnixMicro())
	programs := []*string{&b.binary, &b.python, &b.codeRunner, &b.bubblewrap, &b.goJudge, &b.scriptRunner, &b.ipykernel}
	for _, path := range programs {
		if *path == "" {
			continue
		}
		if *path, err = exec.LookPath(*path); err != nil {
			return nil, err
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return nil, err
		}
	}
	if b.cacheDir, err = filepath.Abs(b.cacheDir); err != nil {
		return nil, err
	}
	if b.binary == "" {
		b.binary = filepath.Join(work, "sandpit")
		if err := livetest.Build(ctx, b.binary); err != nil {
			return nil, fmt.Errorf("build sandpit (run the benchmark in a clone, or give -sandpit): %w", err)
		}
	}
	// Sandpit inherits this PATH, so its finder and the one below choose the same toolchains.
	if err := os.Setenv("PATH", filepath.Dir(b.python)+":"+os.Getenv("PATH")); err != nil {
		return nil, err
	}
	if b.table, err = toolchain.Load(""); err != nil {
		return nil, err
	}
	b.finder = toolchain.NewFinder(filepath.Join(work, "finder"), toolchain.DefaultDataDir())
	found, err := b.toolchain(ctx, "python")
	if err != nil {
		return nil, err
	}
	if !sameFile(found.Tools["python3"], b.python) {
		return nil, fmt.Errorf("-python is %s, but Sandpit would use %s; name a folder's python3",
			b.python, found.Tools["python3"])
	}
	// An ordinary user's rows need the binary and their own folder.
	return b, os.Chmod(work, 0o711)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (b *suite) toolchain(ctx context.Context, id string) (*toolchain.Toolchain, error) {
	l, err := b.table.Lookup(id)
	if err != nil {
		return nil, err
	}
	found, err := b.finder.Find(ctx, l)
	if err == nil {
		b.used[id] = found
	}
	return found, err
}

// count scales a number of samples.
func (b *suite) count(n int) int { return max(1, int(math.Round(float64(n)*b.scale))) }

// scenarioRun is one scenario's folder and processes.
type scenarioRun struct {
	*suite
	ctx      context.Context
	dir      string
	cleanups []func()
	// userHome is set where root runs every command as an ordinary user.
	userHome string
}

func (b *suite) runScenario(ctx context.Context, s scenario) ([]row, error) {
	t := &scenarioRun{suite: b, ctx: ctx, dir: filepath.Join(b.work, s.name)}
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return nil, err
	}
	defer func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}()
	return s.run(t)
}

// sandpit returns a command of the measured binary with the default policy, whatever the user's own is.
func (t *scenarioRun) sandpit(args ...string) *exec.Cmd {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SANDPIT_") })
	env = append(env, "SANDPIT_CONFIG="+os.DevNull, "SANDPIT_CACHE_DIR="+t.cacheDir, "SANDPIT_ISOLATION="+t.isolation)
	if t.userHome != "" {
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "XDG_") })
		env = append(env, "HOME="+t.userHome, "SANDPIT_CACHE_DIR="+filepath.Join(t.userHome, "cache"))
	}
	// Only the container row may reach a container engine, and it names its own.
	env = append(env, "DOCKER_HOST=unix://"+filepath.Join(t.dir, "no-engine"))
	return t.command(env, t.binary, args...)
}

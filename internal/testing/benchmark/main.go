//go:build linux

// Command benchmark measures the sandpit binary against direct starts and
// installed peers, and prints a Markdown table. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
)

type options struct {
	scale                               float64
	binary, cacheDir, python, isolation string
	longIdle                            bool
	batch                               int

	codeRunner, bubblewrap, goJudge, scriptRunner, ipykernel, dockerHost, image string
}

// A scenario measures a few rows with servers of its own.
type scenario struct {
	name string
	run  func(*scenarioRun) ([]row, error)
}

// errSkipped marks a scenario that needs an option which was not given.
var errSkipped = errors.New("not measured")

func main() {
	var o options
	pattern := flag.String("run", "", "measure only the rows whose name matches this `regexp`")
	list := flag.Bool("list", false, "print the rows' names and exit")
	flag.Float64Var(&o.scale, "scale", 1, "multiply sample counts by this `factor`")
	flag.StringVar(&o.binary, "sandpit", "", "the `binary` to measure (default: built from this checkout)")
	flag.StringVar(&o.cacheDir, "cache-dir", cache.DefaultDir()+"-benchmark", "Sandpit's cache `folder`, kept between runs")
	flag.StringVar(&o.python, "python", "/usr/bin/python3", "the `interpreter` of every side")
	flag.StringVar(&o.isolation, "isolation", "namespaces", "the native `tier`: namespaces or landlock")
	flag.BoolVar(&o.longIdle, "long-idle", false, "also measure memory after ten idle minutes")
	flag.IntVar(&o.batch, "batch", 0, "compare a batch of `N` programs, such as 10000, with one ten times as long")
	flag.StringVar(&o.codeRunner, "code-runner", "", "peer: the mcp-server-code-runner `program`")
	flag.StringVar(&o.bubblewrap, "bubblewrap", "", "peer: the bwrap `program`")
	flag.StringVar(&o.goJudge, "go-judge", "", "peer: the go-judge `program`; root starts it as nobody")
	flag.StringVar(&o.scriptRunner, "run-code-rmcp", "", "peer: run_code_rmcp's script_runner `program`; needs uv on PATH")
	flag.StringVar(&o.ipykernel, "ipykernel", "", "peer: a Python `program` that has ipykernel")
	flag.StringVar(&o.dockerHost, "docker", "", "peer: a container engine's `address`, such as unix:///run/docker.sock")
	flag.StringVar(&o.image, "image", "python:3.11", "the Python `image` for -docker, already present")
	flag.Parse()

	if err := run(o, *pattern, *list); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(o options, pattern string, list bool) error {
	tier, _ := tiers.Lookup(o.isolation)
	isNative := tier.Confines && !tier.Images
	if flag.NArg() > 0 || !(o.scale > 0) || o.batch < 0 || !isNative {
		return errors.New("give only flags, with a positive -scale and -batch and a native -isolation; see -help")
	}
	chosen, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	scenarios := slices.Concat(oneLinerRows(o.isolation), startRows(), packageRows(), compiledRows(),
		sessionRows(), httpRows(), servingRows(), idleRows(), batchRows(), requestRows(), gradingRows(), timeoutRows(),
		supervisorRows(), clientRows())
	scenarios = append(scenarios, userRows(scenarios)...)
	scenarios = slices.DeleteFunc(scenarios, func(s scenario) bool { return !chosen.MatchString(s.name) })
	if len(scenarios) == 0 {
		return fmt.Errorf("no row matches %q; -list names them", pattern)
	}
	if list {
		for _, s := range scenarios {
			fmt.Println(s.name)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	work, err := os.MkdirTemp("", "sandpit-benchmark-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	b, err := newSuite(ctx, o, work)
	if err != nil {
		return err
	}
	return b.measureAll(ctx, scenarios)
}

// measureAll prints the rows of every scenario that works, and returns the errors of the others.
func (b *suite) measureAll(ctx context.Context, scenarios []scenario) error {
	var failures []error
	var skipped []string
	out := table{load: loadAverage()}
	for _, s := range scenarios {
		if ctx.Err() != nil {
			failures = append(failures, errors.New("interrupted"))
			break
		}
		fmt.Fprint(os.Stderr, s.name, ": ")
		start := time.Now()
		rows, err := b.runScenario(ctx, s)
		switch {
		case errors.Is(err, errSkipped):
			fmt.Fprintln(os.Stderr, err)
			skipped = append(skipped, s.name)
		case err != nil:
			fmt.Fprintln(os.Stderr, "failed")
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		default:
			fmt.Fprintln(os.Stderr, time.Since(start).Round(100*time.Millisecond))
			out.add(s.name, rows)
		}
	}
	out.print(os.Stdout, b.describeHost(ctx), skipped)
	return errors.Join(failures...)
}

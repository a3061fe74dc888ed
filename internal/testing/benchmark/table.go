//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// target is a bound on a row's figure. The zero value is none.
type target struct {
	limit  float64
	strict bool
}

func atMost(limit float64) target { return target{limit, false} }
func under(limit float64) target  { return target{limit, true} }

type row struct {
	work       string
	own, other series
	figure     float64
	unit       string
	target     target
}

func ratio(work string, own, other series, goal target) row {
	return row{work, own, other, own.median() / other.median(), "×", goal}
}

func difference(work string, own, other series, goal target) row {
	return row{work, own, other, own.median() - other.median(), own.unit + " more", goal}
}

func absolute(work string, own series, goal target) row {
	return row{work, own, series{}, own.median(), own.unit, goal}
}

func (r row) targetCell() string {
	if r.target.limit == 0 {
		return ""
	}
	relation, met := "≤", r.figure <= r.target.limit
	if r.target.strict {
		relation, met = "<", r.figure < r.target.limit
	}
	text := fmt.Sprintf("%s %g", relation, r.target.limit)
	if !met {
		text += " **missed**"
	}
	return text
}

type table struct {
	load  string
	lines []string
}

func (t *table) add(name string, rows []row) {
	for _, r := range rows {
		ownMedian, ownTail := r.own.cells()
		otherMedian, otherTail := r.other.cells()
		cells := []string{"`" + name + "`", r.work, fmt.Sprint(len(r.own.values)), ownMedian, ownTail,
			r.other.name, otherMedian, otherTail, quantity(r.figure, r.unit), r.targetCell()}
		t.lines = append(t.lines, "| "+strings.Join(cells, " | ")+" |")
	}
}

func (t *table) print(w io.Writer, host string, skipped []string) {
	fmt.Fprintf(w, "%s Load average at the start: %s.\n\n", host, t.load)
	fmt.Fprintln(w, "| Row | Work | Samples | p50 | p99 | Against | Its p50 | Its p99 | Result | Target |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|---|--:|--:|--:|---|")
	fmt.Fprintln(w, strings.Join(t.lines, "\n"))
	if len(skipped) > 0 {
		fmt.Fprintf(w, "\nNot measured: `%s`.\n", strings.Join(skipped, "`, `"))
	}
}

// kernelFact returns the first group that pattern matches in a file.
func kernelFact(file, pattern string) string {
	data, _ := os.ReadFile(file)
	if match := regexp.MustCompile(pattern).FindSubmatch(data); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func loadAverage() string { return kernelFact("/proc/loadavg", `(\S+)`) }

func (b *suite) describeHost(ctx context.Context) string {
	memory, _ := mebibytes("/proc/meminfo", "MemTotal")
	version, _ := output(exec.CommandContext(ctx, b.binary, "--version"))
	versions := []string{strings.TrimSpace(version)}
	for _, id := range slices.Sorted(maps.Keys(b.used)) {
		versions = append(versions, b.used[id].Language.Name+" "+b.used[id].Version)
	}
	user := "an ordinary user"
	if os.Geteuid() == 0 {
		user = "root"
	}
	return fmt.Sprintf("%d cores of %s (%s), %.0f GiB, %s, Linux %s.\n%s.\nThe `%s` tier, as %s, with `-scale %g`.",
		runtime.NumCPU(), kernelFact("/proc/cpuinfo", `model name\s*: (.*)`), runtime.GOARCH, memory/1024,
		kernelFact("/etc/os-release", `PRETTY_NAME="(.*)"`), kernelFact("/proc/sys/kernel/osrelease", `(\d+\.\d+)`),
		strings.Join(versions, ", "), b.isolation, user, b.scale)
}

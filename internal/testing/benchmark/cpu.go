//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// cpuClock is a reading of the CPU time used so far.
type cpuClock struct {
	at    time.Time
	cores int
	// idle is summed over the cores. The kernel measures it, whereas it only samples their busy time.
	idle time.Duration
	// processes has those below the benchmark, and the ended ones that they or the benchmark waited for.
	processes time.Duration
}

func readCPU() (c cpuClock) {
	// Of a process's status, these are the user and system times: its own, and then its ended children's.
	const own, children, end = 11, 13, 15
	if fields := status("/proc/self"); len(fields) >= end {
		c.processes = sumTicks(fields[children:end])
	}
	for _, dir := range descendants() {
		if fields := status(dir); len(fields) >= end {
			c.processes += sumTicks(fields[own:end])
		}
	}
	data, _ := os.ReadFile("/proc/stat")
	var other, idle, waiting time.Duration
	_, _ = fmt.Sscanf(string(data), "cpu %d %d %d %d %d", &other, &other, &other, &idle, &waiting)
	c.at, c.cores, c.idle = time.Now(), strings.Count(string(data), "\ncpu"), (idle+waiting)*tick
	return c
}

func sumTicks(fields []string) (total time.Duration) {
	for _, field := range fields {
		n, _ := strconv.Atoi(field)
		total += time.Duration(n) * tick
	}
	return total
}

// busySince is the CPU time of the whole machine, the kernel's workers included.
func (c cpuClock) busySince(before cpuClock) time.Duration {
	return max(0, time.Duration(c.cores)*c.at.Sub(before.at)-(c.idle-before.idle))
}

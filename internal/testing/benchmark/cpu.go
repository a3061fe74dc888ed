//go:build linux

package main

import (
	"fmt"
	"os"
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
}

func readCPU() (c cpuClock) {
	data, _ := os.ReadFile("/proc/stat")
	var other, idle, waiting time.Duration
	_, _ = fmt.Sscanf(string(data), "cpu %d %d %d %d %d", &other, &other, &other, &idle, &waiting)
	c.at, c.cores, c.idle = time.Now(), strings.Count(string(data), "\ncpu"), (idle+waiting)*tick
	return c
}

// busySince is the CPU time of the whole machine, the kernel's workers included.
// A sum over processes would miss those that the kernel reaps along with their PID namespace.
func (c cpuClock) busySince(before cpuClock) time.Duration {
	return max(0, time.Duration(c.cores)*c.at.Sub(before.at)-(c.idle-before.idle))
}

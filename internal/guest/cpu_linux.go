package guest

import (
	"bytes"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A cpuCount is the processor time of a tree that has no cgroup. The kernel forgets the time of a child
// whose parent ignores SIGCHLD, so the count also adds up what each process was last seen to have used.
// Either figure can only fall short.
type cpuCount struct {
	// start is the tree's time at the beginning, by the kernel's sums, and summed the most that those have grown.
	start, summed time.Duration
	seen          time.Duration
	last          sample
}

func newCPUCount(now sample) cpuCount { return cpuCount{start: now.cpu, last: now} }

// add takes account of a sample, and returns the time since the beginning.
func (c *cpuCount) add(now sample) time.Duration {
	if now.taken.After(c.last.taken) {
		own := make(map[processID]time.Duration, len(now.own))
		for id, used := range now.own {
			own[id] = max(used, c.last.own[id])
			c.seen += own[id] - c.last.own[id]
		}
		// A walk can miss a process that is moving to a new parent.
		for id, used := range c.last.own {
			if _, found := own[id]; !found && id.isAlive() {
				own[id] = used
			}
		}
		c.summed, c.last = max(c.summed, now.cpu-c.start), sample{taken: now.taken, own: own}
	}
	return max(c.summed, c.seen)
}

// containerCPU is what a container's cgroup has used apart from the guest. That forgets no child.
func containerCPU() time.Duration {
	used := time.Duration(valueAfter(readProc("/sys/fs/cgroup/cpu.stat"), "usage_usec ")) * time.Microsecond
	if used < 0 {
		used = time.Duration(valueAfter(readProc("/sys/fs/cgroup/cpuacct/cpuacct.usage"), ""))
	}
	var own unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &own) // Every process has this clock.
	return max(0, used-time.Duration(own.Nano()))
}

// A processID stays apart from that of a later process with the same pid.
type processID struct {
	pid     int
	started int64
}

func (id processID) isAlive() bool {
	stat := statFields(id.pid)
	return len(stat) > statStarted && number(stat[statStarted]) == id.started
}

// A starvation is how long the tree has been ready to run with no processor free for it.
type starvation struct {
	mu    sync.Mutex
	total time.Duration
	// waited has each thread's own figure at the last look.
	waited map[string]time.Duration
}

// measure adds the longest that any one thread has waited since the last look.
func (s *starvation) measure(t tree) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	waited := map[string]time.Duration{}
	var longest time.Duration
	for _, pid := range t.descendants() {
		for _, thread := range namesIn(procPath(pid, "task")) {
			if fields := bytes.Fields(readProc(procPath(pid, "task/"+thread+"/schedstat"))); len(fields) > 1 {
				waited[thread] = time.Duration(number(fields[1]))
				longest = max(longest, waited[thread]-s.waited[thread])
			}
		}
	}
	s.total, s.waited = s.total+longest, waited
	return s.total
}

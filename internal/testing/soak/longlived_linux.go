package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// longLife is how many censuses a process must be in to count as long-lived. One that only waits in a pool is in fewer.
const longLife = 15

// censusStep is how many runs lie between two censuses.
func censusStep() int { return min(*runs/25, 500) }

// holdings are what a process can pile up. Each tolerance is far below a leak of one a sandbox in the full soak.
var holdings = [...]struct {
	name      string
	tolerance int
	count     func(pid int) int
}{
	{"threads", 16, livetest.Threads},
	{"descriptors", 256, func(pid int) int { return len(livetest.Descriptors(pid)) }},
	{"resident KiB", 8 << 10, func(pid int) int { now, _ := livetest.Resident(pid); return int(now >> 10) }},
}

type process struct {
	name string
	held [len(holdings)]int
}

// A processID stays apart from that of a later process with the same pid. A soak goes through every pid many times.
type processID struct {
	pid     int
	started string
}

// A census has the server and each process below it.
type census map[processID]process

func takeCensus(server int) census {
	c := census{}
	for _, pid := range append(livetest.Descendants(server), server) {
		p := process{name: livetest.Name(pid)}
		for i, holding := range holdings {
			p.held[i] = holding.count(pid)
		}
		// One that ended meanwhile seemed to hold nothing.
		if id := (processID{pid, livetest.Started(pid)}); livetest.Running(pid) {
			c[id] = p
		}
	}
	return c
}

// checkLongLivedAreFlat compares the last fifth of each long-lived process's life with the middle one.
// The counts after the load cannot show this: a guest that leaks ends as its pool shrinks, and Go keeps its threads.
func checkLongLivedAreFlat(censuses []census) (err error) {
	const shown = 20
	lives := map[processID][]process{}
	for _, c := range censuses {
		for id, p := range c {
			lives[id] = append(lives[id], p)
		}
	}
	maps.DeleteFunc(lives, func(_ processID, life []process) bool { return len(life) < longLife })
	fmt.Printf("\n%d processes were in at least %d of %d censuses. "+
		"The oldest, in the middle fifth of their lives and the last:\n",
		len(lives), longLife, len(censuses))
	fmt.Print("\n| Process | Censuses | Threads | Descriptors | Resident KiB |\n|---|---|---|---|---|\n")
	oldestFirst := func(a, b processID) int { return cmp.Or(len(lives[b])-len(lives[a]), a.pid-b.pid) }
	for rank, id := range slices.SortedFunc(maps.Keys(lives), oldestFirst) {
		pid, life, n := id.pid, lives[id], len(lives[id])
		row := fmt.Sprintf("| %d, %s | %d |", pid, life[n/2].name, n)
		for i, holding := range holdings {
			from, to := medianHeld(life[2*n/5:3*n/5], i), medianHeld(life[4*n/5:], i)
			row += fmt.Sprintf(" %d, %d |", from, to)
			if to-from > holding.tolerance {
				err = errors.Join(err, fmt.Errorf("the %s of process %d rose from %d to %d", holding.name, pid, from, to))
			}
		}
		if rank < shown {
			fmt.Println(row)
		}
	}
	return err
}

func medianHeld(seen []process, holding int) int {
	var counts []int
	for _, p := range seen {
		counts = append(counts, p.held[holding])
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

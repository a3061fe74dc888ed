package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// censusCount is how many censuses a load has. Each fifth gets the same number.
const censusCount = 25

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

// A census has the server and each process below it, by pid.
type census map[int]process

func takeCensus(server int) census {
	c := census{}
	for _, pid := range append(livetest.Descendants(server), server) {
		p := process{name: livetest.Name(pid)}
		for i, holding := range holdings {
			p.held[i] = holding.count(pid)
		}
		// One that ended meanwhile seemed to hold nothing.
		if livetest.Running(pid) {
			c[pid] = p
		}
	}
	return c
}

// checkLongLivedAreFlat compares the last fifth of the load with the middle one, for each process that lived through both.
// The counts after the load cannot show this: a guest that leaks may end as its pool shrinks, and Go keeps its threads.
func checkLongLivedAreFlat(censuses []census) (err error) {
	const fifth = censusCount / 5
	middle, last := censuses[2*fifth:3*fifth], censuses[4*fifth:]
	fmt.Print("\nThe processes that lived through the middle fifth and the last, with their medians in each:\n\n| Process |")
	for _, holding := range holdings {
		fmt.Printf(" %s |", holding.name)
	}
	fmt.Println("\n|---|---|---|---|")
	for _, pid := range slices.Sorted(maps.Keys(middle[0])) {
		// A listing of children can miss one while others end, so a few censuses may lack it.
		before, after := sightings(middle, pid), sightings(last, pid)
		if len(before) <= fifth/2 || len(after) <= fifth/2 {
			continue
		}
		fmt.Printf("| %d, %s |", pid, after[0].name)
		for i, holding := range holdings {
			from, to := medianHeld(before, i), medianHeld(after, i)
			fmt.Printf(" %d, %d |", from, to)
			if to-from > holding.tolerance {
				err = errors.Join(err, fmt.Errorf("the %s of process %d rose from %d to %d", holding.name, pid, from, to))
			}
		}
		fmt.Println()
	}
	return err
}

func sightings(censuses []census, pid int) (seen []process) {
	for _, c := range censuses {
		if p, found := c[pid]; found {
			seen = append(seen, p)
		}
	}
	return seen
}

func medianHeld(seen []process, holding int) int {
	var counts []int
	for _, p := range seen {
		counts = append(counts, p.held[holding])
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

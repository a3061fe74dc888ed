package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

var resourceNames = [...]string{
	"Processes", "The server's descriptors", "Other processes' descriptors", "Goroutines",
	"Namespaces", "Mounts", "Cgroups", "Temporary files",
}

// resourceCounts has a number for each of resourceNames.
type resourceCounts [len(resourceNames)]int

func (c resourceCounts) exceed(other resourceCounts) bool {
	for i := range c {
		if c[i] > other[i] {
			return true
		}
	}
	return false
}

func countResources(ctx context.Context, dir livetest.ServerDir, server *livetest.Server) (resourceCounts, error) {
	goroutines, err := server.Metric(ctx, "go_goroutines")
	// The clients' connections are not the server's doing.
	server.Client.CloseIdleConnections()
	time.Sleep(250 * time.Millisecond)
	pid, pids := server.Process.Pid, livetest.Descendants(os.Getpid())
	othersDescriptors := 0
	for _, other := range pids {
		if other != pid {
			held := livetest.Descriptors(other)
			othersDescriptors += len(held)
			// A waiting sandbox has one listener or none, by the pace of the runs before it.
			if slices.Contains(held, "anon_inode:seccomp notify") {
				othersDescriptors--
			}
		}
	}
	return resourceCounts{
		len(pids), len(livetest.Descriptors(pid)), othersDescriptors, int(goroutines),
		len(livetest.Namespaces(pids)), len(dir.Mounts(pids)), len(livetest.Cgroups(pid)), len(dir.TemporaryFiles()),
	}, err
}

// steadyCounts waits until the pools have been refilled: the counts stand still, and the server has nothing left to do.
func steadyCounts(ctx context.Context, dir livetest.ServerDir, server *livetest.Server) (last resourceCounts, err error) {
	for same := 0; same < 5 && err == nil; same++ {
		var next resourceCounts
		if !eventually(ctx, func() bool { return !livetest.Busy(server.Process.Pid) }) {
			return last, errors.New("the server never came to rest")
		}
		if next, err = countResources(ctx, dir, server); next != last {
			last, same = next, 0
		}
	}
	return last, err
}

// awaitCounts waits for the pools to shrink, which they do after 20 idle seconds, and demands that no count has risen.
func awaitCounts(ctx context.Context, before resourceCounts, dir livetest.ServerDir, server *livetest.Server) (err error) {
	var after resourceCounts
	eventually(ctx, func() bool {
		after, err = countResources(ctx, dir, server)
		return err != nil || !after.exceed(before)
	})
	if err != nil {
		return err
	}
	fmt.Print("\n| Count | Before | After |\n|---|---|---|\n")
	for i, name := range resourceNames {
		fmt.Printf("| %s | %d | %d |\n", name, before[i], after[i])
		if after[i] > before[i] {
			err = errors.Join(err, fmt.Errorf("%s rose from %d to %d", name, before[i], after[i]))
		}
	}
	if err != nil {
		for _, pid := range livetest.Descendants(os.Getpid()) {
			fmt.Printf("\nProcess %d, %s, has %v", pid, livetest.Name(pid), livetest.Descriptors(pid))
		}
		fmt.Printf("\nTemporary files: %v\n", dir.TemporaryFiles())
	}
	return err
}

// checkNothingLeft checks on a server that has ended.
func checkNothingLeft(dir livetest.ServerDir, server *livetest.Server) error {
	pids := livetest.Descendants(os.Getpid())
	left := slices.Concat(dir.Mounts(nil), livetest.Cgroups(server.Process.Pid), dir.TemporaryFiles())
	if len(pids)+len(left) > 0 {
		return fmt.Errorf("the server's end left the processes %v and %v", pids, left)
	}
	return nil
}

// checkMemoryIsFlat compares the last fifth of the load with the middle one. Before that, the
// output that is kept for read_file is still growing towards its budget.
func checkMemoryIsFlat(memory []int64) error {
	const tolerance = 8 << 20
	var medians [5]int64
	fmt.Print("\nThe server's median resident memory in each fifth of the load, in MiB:")
	for i := range medians {
		fifth := slices.Sorted(slices.Values(memory[i*len(memory)/5 : (i+1)*len(memory)/5]))
		medians[i] = fifth[len(fifth)/2]
		fmt.Printf(" %.1f", float64(medians[i])/(1<<20))
	}
	fmt.Printf(". Highest: %.1f.\n", float64(slices.Max(memory))/(1<<20))
	if growth := medians[4] - medians[2]; growth > tolerance {
		return fmt.Errorf("memory grew by %d MiB", growth>>20)
	}
	return nil
}

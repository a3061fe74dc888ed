package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/livetest"
)

var counted = [...]string{"Processes", "Descriptors", "Goroutines", "Mounts", "Cgroups", "Temporary files"}

// A census has a number for each of counted.
type census [len(counted)]int

func takeCensus(ctx context.Context, site livetest.Site, server *livetest.Server) (census, error) {
	goroutines, err := server.Metric(ctx, "go_goroutines")
	// The clients' connections are not the server's doing.
	server.Client.CloseIdleConnections()
	time.Sleep(250 * time.Millisecond)
	pid, pids := server.Process.Pid, livetest.Descendants(os.Getpid())
	return census{
		len(pids), len(livetest.Descriptors(pid)), int(goroutines),
		len(site.Mounts(pids)), len(livetest.Cgroups(pid)), len(site.TemporaryFiles()),
	}, err
}

// steadyCensus waits until the pools have been refilled.
func steadyCensus(ctx context.Context, site livetest.Site, server *livetest.Server) (last census, err error) {
	for same := 0; same < 5 && err == nil; same++ {
		var next census
		if next, err = takeCensus(ctx, site, server); next != last {
			last, same = next, 0
		}
	}
	return last, err
}

// returnsTo waits for the pools to shrink, which they do after 20 idle seconds, and demands that no count has risen.
func returnsTo(ctx context.Context, before census, site livetest.Site, server *livetest.Server) (err error) {
	var after census
	for deadline := time.Now().Add(45 * time.Second); after != before && time.Now().Before(deadline); {
		if after, err = takeCensus(ctx, site, server); err != nil {
			return err
		}
	}
	fmt.Print("\n| Count | Before | After |\n|---|---|---|\n")
	for i, name := range counted {
		fmt.Printf("| %s | %d | %d |\n", name, before[i], after[i])
		if after[i] > before[i] {
			err = errors.Join(err, fmt.Errorf("%s rose from %d to %d", name, before[i], after[i]))
		}
	}
	if err != nil {
		var names []string
		for _, pid := range livetest.Descendants(os.Getpid()) {
			names = append(names, livetest.Name(pid))
		}
		fmt.Printf("\nProcesses: %v\nDescriptors: %v\nTemporary files: %v\n", names, livetest.Descriptors(server.Process.Pid), site.TemporaryFiles())
	}
	return err
}

// nothingLeft checks on a server that has ended.
func nothingLeft(site livetest.Site, server *livetest.Server) error {
	pids := livetest.Descendants(os.Getpid())
	if left := slices.Concat(site.Mounts(nil), livetest.Cgroups(server.Process.Pid), site.TemporaryFiles()); len(pids)+len(left) > 0 {
		return fmt.Errorf("the server's end left the processes %v and %v", pids, left)
	}
	return nil
}

// flat compares the last fifth of the load with the middle one. Before that, the
// output that is kept for read_file is still growing towards its budget.
func flat(memory []int64) error {
	const slack = 8 << 20
	var medians [5]int64
	fmt.Print("\nThe server's median resident memory in each fifth of the load, in MiB:")
	for i := range medians {
		fifth := slices.Sorted(slices.Values(memory[i*len(memory)/5 : (i+1)*len(memory)/5]))
		medians[i] = fifth[len(fifth)/2]
		fmt.Printf(" %.1f", float64(medians[i])/(1<<20))
	}
	fmt.Printf(". Highest: %.1f.\n", float64(slices.Max(memory))/(1<<20))
	if growth := medians[4] - medians[2]; growth > slack {
		return fmt.Errorf("memory grew by %d MiB", growth>>20)
	}
	return nil
}

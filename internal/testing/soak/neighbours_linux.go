package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// besideLimitBreakers demands right replies to well-behaved calls, and prints their times,
// while four clients do nothing but pass limits.
func besideLimitBreakers(ctx context.Context, server *livetest.Server) error {
	const calls = 50
	limitBreakers := slices.DeleteFunc(slices.Clone(misbehaving), func(k kind) bool { return k.name == cancelled })
	var done atomic.Bool
	var wg sync.WaitGroup
	failures := make([]error, 5)
	for client := range 4 {
		wg.Go(func() {
			for i := client; !done.Load() && failures[client] == nil; i++ {
				failures[client] = limitBreakers[i%len(limitBreakers)].run(newCheckedRun(ctx, server))
			}
		})
	}
	took := make([]time.Duration, calls)
	for i := range took {
		time.Sleep(20 * time.Millisecond)
		start := time.Now()
		failures[4] = errors.Join(failures[4], newCheckedRun(ctx, server).prints(python("print(input())")))
		took[i] = time.Since(start).Round(100 * time.Microsecond)
	}
	done.Store(true)
	wg.Wait()
	slices.Sort(took)
	fmt.Printf("\nBeside four misbehaving programs, %d Python calls took a median of %v and at most %v.\n",
		calls, took[calls/2], took[calls-1])

	return errors.Join(failures...)
}

// besideEndlessPrograms demands that well-behaved calls finish while four programs spin or flood.
// Those go on until the calls are done, so a call that waits for one of them never returns.
func besideEndlessPrograms(ctx context.Context, server *livetest.Server) error {
	const calls, endless = 50, 4
	ctx, hangUp := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer hangUp()
	for i := range endless {
		request := bash([]string{"yes >/dev/null", "yes"}[i%2])
		request.TimeoutMS = 600_000
		wg.Go(func() { _, _ = server.Run(ctx, request) }) // One that ends early is missed below.
	}
	allRunning := func() bool {
		others := func(pid int) bool { return livetest.Name(pid) != "yes" || !livetest.Running(pid) }
		return len(slices.DeleteFunc(livetest.Descendants(server.Process.Pid), others)) == endless
	}
	if !eventually(ctx, allRunning) {
		return errors.New("the four endless programs never ran at once")
	}
	for range calls {
		if err := newCheckedRun(ctx, server).prints(python("print(input())")); err != nil {
			return fmt.Errorf("beside four endless programs: %w", err)
		}
	}
	if !eventually(ctx, allRunning) {
		return errors.New("an endless program ended before the well-behaved calls did")
	}
	return nil
}

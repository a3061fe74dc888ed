package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// warmUp has the server make what it keeps between calls: a sandbox for each
// language and caller, the compiled program and the file that holds long output.
func warmUp(ctx context.Context, server *livetest.Server) (err error) {
	for _, caller := range callers {
		t := newCheckedRun(ctx, server.As(caller.token))
		err = errors.Join(err, t.prints(python("print(input())")), t.flood(), t.prints(c()), t.prints(javascript), t.service())
	}
	return err
}

// surelyHeard counts the runs whose program is certain to reach the server.
func surelyHeard() int {
	return len(slices.DeleteFunc(schedule(*runs), func(k kind) bool { return k.name == cancelled || k.name == badUploads }))
}

// schedule orders the runs, the same way each time.
func schedule(count int) []kind {
	var thousand []kind
	for _, k := range slices.Concat(behaving, serving, misbehaving) {
		thousand = append(thousand, slices.Repeat([]kind{k}, k.share)...)
	}
	all := slices.Repeat(thousand, count/len(thousand)+1)[:count]
	rand.New(rand.NewPCG(1, 2)).Shuffle(count, func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// load makes the runs, and returns the server's resident memory after each, and censuses at even steps.
func load(ctx context.Context, server *livetest.Server) (memory []int64, censuses []census, err error) {
	kinds, began := schedule(*runs), time.Now()
	memory, failures := make([]int64, *runs), make([]error, *runs)
	step := censusStep()
	censuses = make([]census, (*runs+step-1)/step)
	var taken atomic.Int64
	var wg sync.WaitGroup
	for client := range *clients {
		wg.Go(func() {
			var lastCall time.Duration
			for i := int(taken.Add(1) - 1); i < *runs && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
				if i%10_000 == 0 {
					fmt.Printf("%6d of %d runs begun after %v\n", i, *runs, time.Since(began).Round(time.Second))
				}
				if i%step == 0 {
					censuses[i/step] = takeCensus(server.Process.Pid)
				}
				limited, cancel := context.WithTimeout(ctx, 2*hangTimeout)
				t, start := newCheckedRun(limited, server.As(callers[client/2%2].token)), time.Now()
				t.overMCP, t.lastCall = client%2 == 1, lastCall
				failures[i] = kinds[i].run(t)
				cancel()
				lastCall = time.Since(start)
				memory[i], _ = livetest.Resident(server.Process.Pid)
			}
		})
	}
	wg.Wait()
	took := time.Since(began)
	fmt.Printf("\n%d runs from %d clients took %v: %.0f a second.\n",
		*runs, *clients, took.Round(time.Second), float64(*runs)/took.Seconds())
	return memory, censuses, summarize(kinds, failures)
}

// summarize prints how each kind fared, and returns its first few failures.
func summarize(kinds []kind, failures []error) (err error) {
	made, wrong := map[string]int{}, map[string]int{}
	for i, k := range kinds {
		if made[k.name]++; failures[i] == nil {
			continue
		}
		if wrong[k.name]++; wrong[k.name] <= 3 {
			err = errors.Join(err, fmt.Errorf("run %d (%s): %w", i, k.name, failures[i]))
		}
	}
	fmt.Print("\n| Kind | Runs | Wrong replies |\n|---|---|---|\n")
	for _, k := range slices.Concat(behaving, serving, misbehaving) {
		fmt.Printf("| %s | %d | %d |\n", k.name, made[k.name], wrong[k.name])
	}
	return err
}

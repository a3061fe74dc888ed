package queue

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

func hold(t *testing.T, q *Queue, caller string) func() {
	t.Helper()
	release, err := q.Enter(t.Context(), caller)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

// join has the caller wait until ctx ends, and reports whether it got a place.
func join(ctx context.Context, q *Queue, caller string) bool {
	outcome := make(chan error, 1)
	go func() {
		_, err := q.Enter(ctx, caller)
		outcome <- err
	}()
	synctest.Wait()
	select {
	case err := <-outcome:
		return !errors.Is(err, ErrFull)
	default:
		return true
	}
}

func TestNoCallerTakesTheWholeQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, 16)
		hold(t, q, "greedy")
		for _, want := range []struct {
			caller string
			places int
		}{{"greedy", 8}, {"second", 4}, {"third", 2}} {
			places := 0
			for join(t.Context(), q, want.caller) {
				places++
			}
			if places != want.places {
				t.Errorf("%s got %d places, want %d", want.caller, places, want.places)
			}
		}
	})
}

func TestCallersTakeTurnsAndKeepTheirOwnOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, 0)
		release := hold(t, q, "a")
		var order []string
		for _, name := range strings.Fields("a1 a2 a3 b1 b2 c1") {
			go func() {
				release, _ := q.Wait(t.Context(), name[:1])
				order = append(order, name)
				release()
			}()
			synctest.Wait()
		}
		release()
		synctest.Wait()
		if got, want := strings.Join(order, " "), "a1 b1 c1 a2 b2 a3"; got != want {
			t.Errorf("served %s, want %s", got, want)
		}
	})
}

func TestAFreedSlotGoesToWhoeverHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(2, 8)
		release := hold(t, q, "greedy")
		hold(t, q, "greedy")
		join(t.Context(), q, "greedy")
		join(t.Context(), q, "modest")
		release()
		synctest.Wait()
		if q.callers["modest"].holding != 1 {
			t.Error("the slot went back to the caller that still holds one")
		}
	})
}

func TestACancelledWaiterLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, 4)
		// The cancellation races with the grant, so each order happens in some round.
		for range 200 {
			release := hold(t, q, "a")
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if release, err := q.Enter(ctx, "b"); err == nil {
					release()
				}
			}()
			synctest.Wait()
			go cancel()
			release()
			release()
			synctest.Wait()
			if q.free != 1 || q.room != 4 || len(q.callers)+len(q.line) != 0 {
				t.Fatalf("left %d slots, %d places, %d callers", q.free, q.room, len(q.callers))
			}
		}
	})
}

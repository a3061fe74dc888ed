package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const makeTime = 30 * time.Millisecond

type factory struct {
	begun, open atomic.Int32
	broken      atomic.Bool
}

type item struct {
	from       *factory
	dead, used atomic.Bool
}

func (i *item) Alive() bool  { return !i.dead.Load() }
func (i *item) Close() error { i.from.open.Add(-1); return nil }

var errBroken = errors.New("broken")

func (f *factory) recipe() Recipe[*item] {
	return Recipe[*item]{Key: "key", Make: func(context.Context) (*item, error) {
		f.begun.Add(1)
		if time.Sleep(makeTime); f.broken.Load() {
			return nil, errBroken
		}
		f.open.Add(1)
		return &item{from: f}, nil
	}}
}

// scenario runs on a fake clock, and checks that Close leaves no item open.
func scenario(t *testing.T, body func(*testing.T, *Pool[*item], *factory)) {
	synctest.Test(t, func(t *testing.T) {
		p, f := New[*item](), new(factory)
		p.cores = 2
		body(t, p, f)
		if p.Close(); f.open.Load() != 0 {
			t.Errorf("%d items are open after Close", f.open.Load())
		}
		if _, _, err := p.Take(t.Context(), f.recipe()); !errors.Is(err, ErrClosed) {
			t.Errorf("Take after Close: %v", err)
		}
	})
}

func use(t *testing.T, p *Pool[*item], f *factory) (hit bool) {
	i, hit, err := p.Take(t.Context(), f.recipe())
	if err != nil || !i.Alive() || i.used.Swap(true) {
		t.Errorf("got a dead or used item, or the error %v", err)
		return false
	}
	p.Discard("key", i)
	return hit
}

func TestACallAfterAPauseFindsAnItemReady(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		for call := range 5 {
			if hit := use(t, p, f); hit != (call > 0) {
				t.Errorf("call %d: hit = %v", call, hit)
			}
			time.Sleep(150 * time.Millisecond)
		}
		if f.begun.Load() != 6 {
			t.Errorf("made %d items for 5 calls, want one spare", f.begun.Load())
		}
	})
}

func TestAUsedItemIsDestroyedAndReplaced(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		p.Warm(f.recipe())
		time.Sleep(time.Second)
		use(t, p, f)
		if synctest.Wait(); f.begun.Load() != 2 || f.open.Load() != 0 {
			t.Error("the item was not destroyed and replaced")
		}
	})
}

func TestAFirstCallThatBeatsWarmLeavesOneSpare(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		p.Warm(f.recipe())
		use(t, p, f)
		time.Sleep(time.Second)
		if ready := p.Ready(f.recipe().Key); ready != 1 {
			t.Errorf("%d are ready", ready)
		}
	})
}

func TestABucketGrowsWithUseAndShrinksToNothing(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { use(t, p, f) })
		}
		calls.Wait()
		for _, step := range []struct {
			pause time.Duration
			open  int32
		}{{time.Second, 4}, {burstIdle, 1}, {longIdle, 0}} {
			if time.Sleep(step.pause); f.open.Load() != step.open {
				t.Errorf("after %v more, %d items are open, want %d", step.pause, f.open.Load(), step.open)
			}
		}
	})
}

func TestBackToBackCallsKeepEveryCoreMaking(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		start := time.Now()
		for range 100 {
			use(t, p, f)
		}
		if each := time.Since(start) / 100; each > makeTime*6/10 {
			t.Errorf("a call waited %v on average; two cores make an item each %v", each, makeTime/2)
		}
	})
}

func TestADeadItemIsPassedOver(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		p.Warm(f.recipe())
		time.Sleep(time.Second)
		p.mu.Lock()
		p.buckets["key"].ready[0].dead.Store(true)
		p.mu.Unlock()
		if use(t, p, f) {
			t.Error("a dead item counted as a hit")
		}
	})
}

func TestABrokenRecipeFailsEachCallAndDoesNotSpin(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		f.broken.Store(true)
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() {
				if _, _, err := p.Take(t.Context(), f.recipe()); !errors.Is(err, errBroken) {
					t.Errorf("got %v", err)
				}
			})
		}
		calls.Wait()
		if time.Sleep(time.Minute); f.begun.Load() > 5 {
			t.Errorf("tried %d times for 3 calls", f.begun.Load())
		}
		f.broken.Store(false)
		use(t, p, f)
	})
}

func TestAnItemBegunForACallerWhoLeftServesTheNext(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		ctx, cancel := context.WithTimeout(t.Context(), makeTime/2)
		defer cancel()
		if _, _, err := p.Take(ctx, f.recipe()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if time.Sleep(time.Second); !use(t, p, f) || f.begun.Load() != 1 {
			t.Error("the item was lost")
		}
	})
}

func TestTakeSpareWaitsForAnItemUnderWayAndBeginsNone(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		if _, found := p.TakeSpare(t.Context(), "key"); found {
			t.Fatal("an empty pool gave an item")
		}
		p.Warm(f.recipe())
		spare, found := p.TakeSpare(t.Context(), "key")
		if !found {
			t.Fatal("the item under way was not waited for")
		}
		spare.Close()
		time.Sleep(time.Second)
		if _, found := p.TakeSpare(t.Context(), "key"); found || f.begun.Load() != 1 {
			t.Errorf("found = %v after %d were begun", found, f.begun.Load())
		}
		p.Warm(f.recipe())
		if time.Sleep(longIdle + time.Second); f.begun.Load() != 2 || f.open.Load() != 0 {
			t.Error("an idle item was kept")
		}
	})
}

func TestItemsThatArePutBackServeAgainAndAreBounded(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		p.cores = 16
		for range 10 {
			made, _ := f.recipe().Make(t.Context())
			p.PutBack("key", made)
		}
		again, found := p.TakeSpare(t.Context(), "key")
		if synctest.Wait(); !found || f.open.Load() != 4 {
			t.Fatalf("found = %v, with %d open", found, f.open.Load())
		}
		for range 6 {
			p.PutBack("key", again)
			time.Sleep(burstIdle / 4)
			again, _ = p.TakeSpare(t.Context(), "key")
		}
		if synctest.Wait(); f.open.Load() != 1 {
			t.Errorf("calls that come one at a time keep %d open", f.open.Load())
		}
		spare, _ := f.recipe().Make(t.Context())
		p.PutBack("key", spare)
		if time.Sleep(longIdle + time.Second); f.open.Load() != 1 {
			t.Errorf("%d are open, want only the one in use", f.open.Load())
		}
		p.Close()
		p.PutBack("key", again)
	})
}

func TestBucketsGoWhenDroppedOrPastTheBound(t *testing.T) {
	scenario(t, func(t *testing.T, p *Pool[*item], f *factory) {
		p.mostBuckets = 2
		for _, key := range []string{"a 1", "b 1", "a 1", "a 2"} {
			p.Warm(Recipe[*item]{Key: key, Make: f.recipe().Make})
			time.Sleep(time.Second)
		}
		if f.open.Load() != 2 || p.Ready("b 1") > 0 {
			t.Errorf("%d items are open, %d of them in the least recently used bucket", f.open.Load(), p.Ready("b 1"))
		}
		p.Drop("a")
		if synctest.Wait(); f.open.Load() != 0 {
			t.Errorf("%d items are open after Drop", f.open.Load())
		}
	})
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine/queue"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/headroom"
)

const (
	// placesPerSlot sizes the queue. One caller gets at most half of its places.
	placesPerSlot = 32
	// yieldAfter is far longer than finding something in the cache, and shorter than any download.
	yieldAfter = 100 * time.Millisecond
)

// admission bounds the programs that run at once.
type admission struct {
	concurrency int
	// Every run takes one of slots. Bulk work first takes one of cores.
	slots, cores *queue.Queue
	// testRequests holds a *queue.Queue for each caller.
	testRequests sync.Map
}

func newAdmission(concurrency int) *admission {
	a := &admission{concurrency: concurrency, cores: queue.New(runtime.GOMAXPROCS(0), 0)}
	a.slots = queue.New(concurrency, a.places())
	return a
}

func (a *admission) places() int { return placesPerSlot * min(a.concurrency, 1<<16) }

// A Slot is a run's right to use the machine.
type Slot struct {
	admission *admission
	options   Options
	// share is that of the run's policy, or nil.
	share   *queue.Queue
	release func()
}

// admit waits for a slot, which must be ended.
func (a *admission) admit(ctx context.Context, policy *Policy, options Options) (*Slot, error) {
	s := &Slot{admission: a, options: options, share: policy.share}
	enter := (*queue.Queue).Enter
	if options.Bulk {
		enter = (*queue.Queue).Wait
	}
	err := s.take(ctx, enter)
	if errors.Is(err, queue.ErrFull) {
		err = Refuse(ErrBusy, "busy: %d programs are running and the queue is full; try again shortly",
			min(cmp.Or(policy.Share, a.concurrency), a.concurrency))
		if options.QueueFull != nil {
			options.QueueFull(err)
		}
	}
	return s, err
}

// admitTests bounds a caller's test requests. They take their cases in turn, so all of them would otherwise hold results at once.
func (a *admission) admitTests(ctx context.Context, caller string) (release func(), err error) {
	requests, _ := a.testRequests.LoadOrStore(caller, queue.New(max(a.concurrency, runtime.GOMAXPROCS(0)), 0))
	return requests.(*queue.Queue).Wait(ctx, "")
}

func (s *Slot) take(ctx context.Context, enter func(*queue.Queue, context.Context, string) (func(), error)) (err error) {
	releaseShare, releaseCore := func() {}, func() {}
	// This comes first, so that a call past its caller's share holds nothing that others wait for.
	if s.share != nil {
		if releaseShare, err = enter(s.share, ctx, ""); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			releaseShare()
		}
	}()
	if s.options.Bulk {
		if releaseCore, err = s.admission.cores.Wait(ctx, s.options.Caller); err != nil {
			return err
		}
	}
	releaseSlot, err := enter(s.admission.slots, ctx, s.options.Caller)
	if err != nil {
		releaseCore()
		return err
	}
	// This comes last, so that the queue's fairness between callers holds for memory too.
	releaseMemory, err := headroom.Admit(ctx)
	if err != nil {
		releaseSlot()
		releaseCore()
		return err
	}
	s.release = func() { releaseMemory(); releaseSlot(); releaseCore(); releaseShare() }
	if s.options.BeforeRun != nil {
		s.options.BeforeRun(ctx)
	}
	return nil
}

// noteNeed tells admission what an attempt's program needed. One that was ended for a shortage may have needed its whole limit.
func (r *Run) noteNeed(err error) {
	switch {
	case r.session != nil || !r.state.hasBegun(): // A session's peak is mostly what it already held.
	case errors.Is(err, sandbox.ErrHostOutOfMemory):
		headroom.Needed(r.job.Memory)
	default:
		headroom.Needed(r.ending.exit.PeakMemory)
	}
}

// End gives it back.
func (s *Slot) End() { s.release() }

// yieldDuring does work that may wait for a download. If it does wait, the run goes
// back to the queue meanwhile, so that others can go on, and onYield, if set, is called.
// A run that finds no place there keeps its slot, which bounds the runs that wait.
func (s *Slot) yieldDuring(ctx context.Context, work func() error, onYield func()) error {
	if s == nil {
		return work() // The run is within another's slot.
	}
	place := make(chan func(), 1)
	slow := time.AfterFunc(yieldAfter, func() {
		defer close(place)
		if leave, err := s.admission.slots.Reserve(s.options.Caller); err == nil {
			s.release()
			if onYield != nil {
				onYield()
			}
			place <- leave
		}
	})
	err := work()
	if slow.Stop() {
		return err
	}
	if leave, yielded := <-place; yielded {
		defer leave()
		if err := s.take(ctx, (*queue.Queue).Wait); err != nil {
			return err
		}
	}
	return err
}

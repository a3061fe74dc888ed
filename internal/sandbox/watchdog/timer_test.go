package watchdog

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// pause makes it look as if the process had stood still for d.
func (t *Timer) pause(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.since = t.since.Add(-d)
}

func TestATimerCountsOnlyTheTimeThatItRan(t *testing.T) {
	for name, c := range map[string]struct{ limit, pause, fires time.Duration }{
		"no pause":                {limit: 3 * time.Second, fires: 3 * time.Second},
		"a busy host":             {limit: 3 * time.Second, pause: 200 * time.Millisecond, fires: 2800 * time.Millisecond},
		"a pause":                 {limit: 3 * time.Second, pause: time.Hour, fires: 3*time.Second + tick},
		"a pause in a short time": {limit: 20 * time.Millisecond, pause: time.Hour, fires: 20*time.Millisecond + tick},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, fired := time.Now(), make(chan time.Time)
			timer := AfterFunc(c.limit, func() { fired <- time.Now() })
			timer.pause(c.pause)
			if after := (<-fired).Sub(began); after != c.fires || timer.Stop() >= time.Hour != (c.pause == time.Hour) {
				t.Errorf("%s: fired after %v, with %v paused; want %v", name, after, timer.Stop(), c.fires)
			}
		})
	}
}

func TestATimerThatIsAlwaysLateStillFires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fired atomic.Bool
		timer := AfterFunc(time.Second, func() { fired.Store(true) })
		for range mostPauses + 2 {
			timer.pause(time.Second)
			time.Sleep(tick)
			synctest.Wait()
		}
		if !fired.Load() {
			t.Error("it never fired")
		}
	})
}

package heap

import (
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheCollectorIsTightOnlyAroundLargeRequests(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(150))
	synctest.Test(t, func(t *testing.T) {
		for i, step := range []struct {
			size  int
			pause time.Duration
			want  int
		}{{large - 1, 0, 150}, {large, tightDuration * 3 / 4, tightPercent}, {large, tightDuration * 3 / 4, tightPercent}, {0, tightDuration, 150}} {
			Expect(step.size)
			time.Sleep(step.pause)
			synctest.Wait()
			if got := debug.SetGCPercent(step.want); got != step.want {
				t.Errorf("step %d: the percentage is %d, want %d", i, got, step.want)
			}
		}
	})
}

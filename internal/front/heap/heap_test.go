package heap

import (
	"runtime"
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

func TestALargeRequestWaitsOnlyAWhileForAnAnsweredOneToBeFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct{ held, least, most time.Duration }{
			{50 * time.Millisecond, 50 * time.Millisecond, 200 * time.Millisecond}, {time.Minute, time.Second / 2, time.Second},
		} {
			go func() {
				earlier := make([]byte, large)
				Answered(earlier)
				time.Sleep(test.held)
				runtime.KeepAlive(earlier)
			}()
			synctest.Wait()
			start, request := time.Now(), []byte("a")
			Append(&request, make([]byte, large-1), large)
			if took := time.Since(start); took < test.least || took > test.most || cap(request) != large || request[0] != 'a' {
				t.Errorf("with one held for %v, it took %v and has room for %d bytes", test.held, took, cap(request))
			}
			time.Sleep(time.Minute)
		}
	})
}

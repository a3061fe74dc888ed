package sandpit_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// BenchmarkRun times one-line programs through the library. A warm call finds a
// sandbox ready; calls back to back wait for the pool.
func BenchmarkRun(b *testing.B) {
	for _, c := range [][2]string{{"python", "print(%d)"}, {"javascript", "console.log(%d)"}, {"bash", "echo %d"}} {
		for _, mode := range []string{"warm", "back-to-back", "session"} {
			b.Run(c[0]+"/"+mode, func(b *testing.B) {
				runner := sandpittest.Runner(b, sandpit.Policy{})
				run := runner.Run
				if mode == "session" {
					run = runner.NewSession().Run
				}
				var times []time.Duration
				for n := 0; b.Loop(); n++ {
					if mode == "warm" {
						sandpittest.AwaitWarm(b, runner, c[0])
						time.Sleep(20 * time.Millisecond)
					}
					start := time.Now()
					result, _ := run(b.Context(), sandpit.Request{Language: c[0], Code: fmt.Sprintf(c[1], n)})
					times = append(times, time.Since(start))
					if result.Stdout != fmt.Sprintln(n) {
						b.Fatal(show(result))
					}
				}
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2]), "ns/op")
				b.ReportMetric(float64(times[0]), "best-ns")
			})
		}
	}
}

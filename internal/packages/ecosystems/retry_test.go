package ecosystems_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestOnlyAPassingFaultAsksForARetry(t *testing.T) {
	x := startIndex(t)
	x.wheel("§", "1.0", "§b")
	x.wheel("§b", "1.0")
	patient, hasty := sandpittest.Runner(t, sandpit.Policy{}), sandpittest.Runner(t, sandpit.Policy{InstallTimeout: 200 * time.Millisecond})
	const hangUp, stall = -1, -2
	for _, c := range []struct {
		path   string
		answer int
		retry  bool
	}{
		{"/simple/§/", http.StatusTooManyRequests, true},
		{"/simple/§b/", http.StatusServiceUnavailable, true},
		{"/files/§b", http.StatusBadGateway, true},
		{"/simple/§/", hangUp, true},
		{"/simple/§/", stall, true},
		{"/simple/§/", http.StatusNotFound, false},
		{"/simple/§b/", http.StatusNotFound, false},
		{"/simple/§/", http.StatusUnauthorized, false},
		{"/simple/§b/", http.StatusForbidden, false},
		{"/files/§b", http.StatusUnauthorized, false},
	} {
		x.answer(func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasPrefix(r.URL.Path, x.name(c.path)) {
				return false
			}
			switch c.answer {
			case hangUp:
				panic(http.ErrAbortHandler)
			case stall:
				<-r.Context().Done()
			default:
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(c.answer)
			}
			return true
		})
		runner, code := patient, 1
		if c.answer == stall {
			runner = hasty
		}
		if c.retry {
			code = 125
		}
		if result := x.run(runner, "python", "pass", with("§")); result.Status != sandpit.StatusInstallError || result.Retry != c.retry || result.ExitCode != code {
			t.Errorf("%d at %s: want retry %v and exit code %d, got %s", c.answer, c.path, c.retry, code, encode(result))
		}
	}
}

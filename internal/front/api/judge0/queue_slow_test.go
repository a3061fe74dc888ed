//go:build slow

package judge0_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

func TestABatchThatDoesNotFitIsRefusedWhole(t *testing.T) {
	t.Parallel()
	policy, waiting, _ := held(t)
	policy.Concurrency = 1
	var runner *sandpit.Runner
	s := start(t, policy, func(o *httpserver.Options) { runner = o.Runner })
	defer engine.Of(runner).Revoke("first")
	s.poll(t, s.submit(t, waiting), 2)
	const left = 3
	for batch := range slices.Chunk(slices.Repeat([]object{waiting}, engine.MaxLongRuns-1-left), 20) {
		s.submitBatch(t, batch)
	}
	batch := func(size int) object { return object{"submissions": slices.Repeat([]object{waiting}, size)} }
	s.expect(t, 503, `{"error":"queue is full"}`, "POST", "/submissions/batch", batch(left+1))
	// Those that fitted give their places back, though nothing has ended.
	for s.Do(t, "POST", "/submissions/batch", batch(left), first).Status != http.StatusCreated {
		time.Sleep(10 * time.Millisecond)
	}
}

package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestCallersCannotFillThePoolByVaryingTheirLimits(t *testing.T) {
	var buckets unusualBuckets
	var evicted []string
	admit := func(key string, after time.Duration) bool {
		return buckets.admit(key, time.Unix(0, 0).Add(after), func(key string) { evicted = append(evicted, key) })
	}
	for i := range 2 * mostUnusual {
		if got := admit(fmt.Sprint(i), 0); got != (i < mostUnusual) {
			t.Errorf("bucket %d: admitted = %v", i, got)
		}
	}
	for i := 1; i < mostUnusual; i++ {
		if !admit(fmt.Sprint(i), unusualIdle) {
			t.Errorf("bucket %d lost its place", i)
		}
	}
	later := unusualIdle + time.Second
	if !admit("new", later) || admit("newer", later) || !slices.Equal(evicted, []string{"0"}) {
		t.Errorf("only the idle bucket should have made way, and these did: %q", evicted)
	}
}

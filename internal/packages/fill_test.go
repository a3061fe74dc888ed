package packages

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
)

func TestAnInstallWhoseCallerLeftBeforeASlotWasFreeNeverStarts(t *testing.T) {
	store, err := cache.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	m := New(store, Options{})
	for range cap(m.installSlots) {
		m.installSlots <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err = m.fillWhenFree(ctx, cache.Builds, "", "key", func(context.Context, string) error {
		t.Error("it started")
		return nil
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

package packages

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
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

func TestAFailureUnderOtherRulesFailsNoOneWhoWaitedForIt(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		store, err := cache.Open(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		strict, forbidden, proceed := New(store, Options{}), errors.New("forbidden"), make(chan struct{})
		ask := func(m *Manager, outcome, want error) {
			entry, _, err := m.fillWhenFree(t.Context(), cache.Builds, "", "key", func(context.Context, string) error {
				<-proceed
				return outcome
			})
			if entry.Release(); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		go ask(strict, forbidden, forbidden)
		synctest.Wait()
		go ask(strict, nil, forbidden)
		go ask(strict.With(Options{}), nil, nil)
		synctest.Wait()
		close(proceed)
		synctest.Wait()
	})
}

package output

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

func storeWith(t *testing.T, budget int64) (*Store, func(id string, size int, kind Kind)) {
	store := NewStore()
	t.Cleanup(store.Close)
	buffers := spool.NewStore(t.TempDir(), budget, store.Reclaim)
	return store, func(id string, size int, kind Kind) {
		run := NewRecord(buffers, 16<<20)
		_, _ = run.Stdout.Write(make([]byte, size))
		store.Add("", id, run, kind)
	}
}

func has(store *Store, id string) bool {
	run := store.Get("", id)
	if run != nil {
		run.Release()
	}
	return run != nil
}

func TestARunStaysForItsLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, add := storeWith(t, 0)
		add("early", 1, Rich)
		time.Sleep(Lifetime - time.Minute)
		add("late", 1, Plain)
		if !has(store, "early") {
			t.Error("a run went early")
		}
		if time.Sleep(2 * time.Minute); has(store, "early") || !has(store, "late") {
			t.Error("want only the later run")
		}
		if time.Sleep(Lifetime); has(store, "late") {
			t.Error("a run outstayed its lifetime")
		}
	})
}

func TestPlainRunsDoNotPushOutOneThatWasCut(t *testing.T) {
	store, add := storeWith(t, 0)
	add("cut", 1, Rich)
	for i := range 20000 {
		add(fmt.Sprint(i), 1, Plain)
	}
	if !has(store, "cut") || has(store, "0") || !has(store, "19999") {
		t.Error("want the run that was cut and the newest plain ones")
	}
}

func TestOneCallersRunsDoNotPushOutAnothers(t *testing.T) {
	store, add := storeWith(t, 0)
	store.Add("other", "own", NewRecord(spool.NewStore(t.TempDir(), 0, store.Reclaim), 0), Plain)
	for i := range 2000 {
		add(fmt.Sprint(i), 1, Plain)
	}
	if store.Get("other", "own") == nil || has(store, "0") {
		t.Error("want the other caller's run, and not the oldest of the flood")
	}
}

func TestTheOldestGoesForSpaceUnlessItIsBeingRead(t *testing.T) {
	store, add := storeWith(t, 3<<20)
	add("open", 1<<20, Rich)
	run := store.Get("", "open")
	file, _ := run.Open(t.Context(), Stdout)
	defer file.Close()
	run.Release()
	for _, id := range []string{"a", "b", "c"} {
		add(id, 1<<20, Rich)
	}
	if !has(store, "open") || has(store, "a") || !has(store, "c") {
		t.Error("want the oldest idle run gone")
	}
	if n, err := io.Copy(io.Discard, file); n != 1<<20 || err != nil {
		t.Errorf("read %d bytes, error %v", n, err)
	}
}

func TestMIMETypes(t *testing.T) {
	for name, want := range map[string]string{
		"a/Chart.PNG": "image/png", "x.jpg": "image/jpeg", "main.ts": "text/plain", "t.csv": "text/csv",
		"s.wav": "audio/wav", "README": "text/plain", Result: "application/json",
	} {
		if got := SniffMIMEType(name, strings.NewReader("words")); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

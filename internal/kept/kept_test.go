package kept

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandpit/sandpit/internal/spool"
)

func shelfWith(t *testing.T, budget int64) (*Shelf, func(id string, size int, cut bool)) {
	shelf := NewShelf()
	t.Cleanup(shelf.Close)
	store := spool.NewStore(t.TempDir(), budget, shelf.Reclaim)
	return shelf, func(id string, size int, cut bool) {
		run := NewRun(store, 16<<20)
		_, _ = run.Stdout.Write(make([]byte, size))
		shelf.Add("", id, run, cut)
	}
}

func has(shelf *Shelf, id string) bool {
	run := shelf.Get("", id)
	if run != nil {
		run.Release()
	}
	return run != nil
}

func TestARunStaysForItsLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shelf, add := shelfWith(t, 0)
		add("early", 1, true)
		time.Sleep(Lifetime - time.Minute)
		add("late", 1, false)
		if !has(shelf, "early") {
			t.Error("a run went early")
		}
		if time.Sleep(2 * time.Minute); has(shelf, "early") || !has(shelf, "late") {
			t.Error("want only the later run")
		}
		if time.Sleep(Lifetime); has(shelf, "late") {
			t.Error("a run outstayed its lifetime")
		}
	})
}

func TestPlainRunsDoNotPushOutOneThatWasCut(t *testing.T) {
	shelf, add := shelfWith(t, 0)
	add("cut", 1, true)
	for i := range 20000 {
		add(fmt.Sprint(i), 1, false)
	}
	if !has(shelf, "cut") || has(shelf, "0") || !has(shelf, "19999") {
		t.Error("want the run that was cut and the newest plain ones")
	}
}

func TestTheOldestGoesForSpaceUnlessItIsBeingRead(t *testing.T) {
	shelf, add := shelfWith(t, 3<<20)
	add("open", 1<<20, true)
	run := shelf.Get("", "open")
	file, _ := run.Open(t.Context(), Stdout)
	defer file.Close()
	run.Release()
	for _, id := range []string{"a", "b", "c"} {
		add(id, 1<<20, true)
	}
	if !has(shelf, "open") || has(shelf, "a") || !has(shelf, "c") {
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

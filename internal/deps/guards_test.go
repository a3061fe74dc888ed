package deps

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
)

func TestAUVThatAProgramCouldHavePlantedIsNotUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in has no .exe")
	}
	dir := t.TempDir()
	uv := filepath.Join(dir, "uv")
	if err := errors.Join(os.WriteFile(uv, nil, 0o755), os.Truncate(uv, 20<<20)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if found, _ := hostUV([]string{t.TempDir()}); found == "" {
		t.Error("the user's own uv was not found")
	}
	if found, _ := hostUV([]string{dir}); found != "" {
		t.Errorf("%s lies in a writable mount", found)
	}
}

func TestAnOrderWhoseCallerLeftBeforeItsTurnNeverStarts(t *testing.T) {
	store, err := cache.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	m := New(store, Options{})
	for range cap(m.turns) {
		m.turns <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err = m.fillInTurn(ctx, cache.Builds, "", "order", func(context.Context, string) error {
		t.Error("it started")
		return nil
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAnEntryThatWasMadeAnewIsReadAgain(t *testing.T) {
	var files parsedFiles[string]
	dir := t.TempDir()
	for _, want := range []string{"first", "second"} {
		if err := os.WriteFile(filepath.Join(dir, "a.json"), encode(want), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, ok := files.read(dir, "a.json"); !ok || got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

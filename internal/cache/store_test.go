package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/progress"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, size int64) *Store {
	t.Helper()
	s, err := Open(dir, size)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// files fills an entry with files named 0, 1 and so on.
func files(count, size int) FillFunc {
	return func(_ context.Context, dir string) error {
		for i := range count {
			if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), make([]byte, size), 0o600); err != nil {
				return err
			}
		}
		return nil
	}
}

// put fills and releases an entry, and says whether the fill ran.
func put(t testing.TB, s *Store, key string, fill FillFunc) bool {
	t.Helper()
	entry, made, err := s.Fill(t.Context(), Packages, "python", key, fill)
	must(t, err)
	entry.Release()
	return made
}

func has(s *Store, key string) bool {
	entry, ok := s.Get(Packages, key)
	entry.Release()
	return ok
}

func wantKeys(t *testing.T, s *Store, want ...string) {
	t.Helper()
	got := list(s.Dir(Packages))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("the store has %q, want %q", got, want)
	}
	if left := append(list(s.path("work")), list(s.path("locks"))...); len(left) > 0 {
		t.Fatalf("left behind: %q", left)
	}
	if records := list(s.path("records")); len(records) != len(want) {
		t.Fatalf("records %q for entries %q", records, want)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestKeyTellsPartsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, parts := range [][]string{{}, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"ab", ""}, {"a\x00b"}} {
		if seen[Key(parts...)] {
			t.Errorf("%q has another list's key", parts)
		}
		seen[Key(parts...)] = true
	}
}

func TestKeyCannotNameAnotherFolder(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	for _, key := range []string{"", "..", "a/b", `a\b`} {
		if _, _, err := s.Fill(t.Context(), Packages, "", key, files(1, 1)); err == nil {
			t.Errorf("key %q was accepted", key)
		}
	}
}

func TestFailedFillLeavesNothing(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	for want, fail := range map[string]func() error{
		"no such package": func() error { return errors.New("no such package") },
		"panic: bug":      func() error { panic("bug") },
	} {
		_, _, err := s.Fill(t.Context(), Packages, "", "a", func(ctx context.Context, dir string) error {
			return errors.Join(files(3, 10)(ctx, dir), fail())
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %s", err, want)
		}
		wantKeys(t, s)
	}
	if !put(t, s, "a", files(1, 1)) || put(t, s, "a", files(1, 1)) {
		t.Fatal("want one fill, then a hit")
	}
}

func TestFillOutlivesItsCallerAndReportsToTheNext(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	first, giveUp := context.WithCancel(t.Context())
	heard := make(chan struct{})
	_, _, err := s.Fill(first, Packages, "", "a", func(ctx context.Context, dir string) error {
		progress.Report(ctx, "installing")
		giveUp()
		<-heard
		return errors.Join(ctx.Err(), files(1, 1)(ctx, dir))
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	var reported string
	second := progress.With(t.Context(), func(message string) { reported = message; close(heard) })
	entry, made, err := s.Fill(second, Packages, "", "a", files(2, 1))
	must(t, err)
	defer entry.Release()
	if made || len(list(entry.Dir)) != 1 || reported != "installing" {
		t.Fatalf("made %v, files %q, progress %q", made, list(entry.Dir), reported)
	}
}

func TestCloseEndsFills(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	_, _, err := s.Fill(t.Context(), Packages, "", "a", func(ctx context.Context, _ string) error {
		go s.Close()
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, ErrClosed) {
		t.Fatal(err)
	}
	wantKeys(t, s)
}

func TestEvictionTakesTheLeastRecentlyUsedThatNobodyHolds(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 4<<20)
	for _, key := range []string{"a", "b", "c"} {
		put(t, s, key, files(1, 1<<20))
	}
	held, _ := open(t, dir, 0).Get(Packages, "a")
	for i, key := range []string{"a", "b", "c"} {
		used := time.Now().Add(time.Duration(i-9) * time.Hour)
		must(t, os.Chtimes(s.recordPath(name{Packages, key}), used, used))
	}
	has(s, "b")
	put(t, s, "d", files(1, 1<<20))
	wantKeys(t, s, "a", "b", "d")
	held.Release()
	put(t, s, "e", files(1, 1<<20))
	wantKeys(t, s, "b", "d", "e")
}

func TestClearSparesWhatIsInUseOrDoesNotMatch(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	for _, key := range []string{"held", "idle", "other"} {
		put(t, s, key, files(1, 5000))
	}
	held, _ := s.Get(Packages, "held")
	defer held.Release()
	removed, inUse, err := s.Clear(func(item Item) bool { return item.Key != "other" })
	must(t, err)
	if len(removed) != 1 || len(inUse) != 1 || removed[0].Size != 4*blockSize || removed[0].Language != "python" {
		t.Fatalf("removed %v, in use %v", removed, inUse)
	}
	wantKeys(t, s, "held", "other")
}

func TestUnknownFormatIsRebuiltAndForeignFilesStay(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, "packages", "thesis.txt")
	must(t, os.Mkdir(filepath.Dir(theirs), 0o700))
	must(t, os.WriteFile(theirs, nil, 0o600))
	s := open(t, dir, 0)
	put(t, s, "a", files(1, 1))
	must(t, os.WriteFile(s.path("format"), []byte("sandpit cache 12\n"), 0o600))

	s = open(t, dir, 0)
	wantKeys(t, s)
	put(t, s, "a", files(1, 1))
	_, _, err := s.Clear(func(Item) bool { return true })
	must(t, err)
	_, err = os.Stat(theirs)
	must(t, err)
}

func TestDamageToALayoutThatHasLongBeenWholeIsNoticedAtOnce(t *testing.T) {
	for name, damage := range map[string]func(s *Store) error{
		"a folder": func(s *Store) error { return os.Remove(s.path(string(Packages))) },
		"format":   func(s *Store) error { return os.WriteFile(s.path("format"), nil, 0o600) },
		"all":      func(s *Store) error { return os.RemoveAll(s.root) },
	} {
		s, old := open(t, t.TempDir(), 0), time.Now().Add(-time.Hour)
		must(t, errors.Join(os.Chtimes(s.root, old, old), os.Chtimes(s.path("format"), old, old)))
		before := s.Generation()
		if s.Generation() != before {
			t.Error("the generation changed by itself")
		}
		must(t, damage(s))
		if s.Generation() == before {
			t.Errorf("the loss of %s went unnoticed", name)
		}
	}
}

func TestOpenNamesAFolderThatItCannotUse(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := Open(file, 0); err == nil || !strings.Contains(err.Error(), "--cache-dir") {
		t.Fatal(err)
	}
}

func BenchmarkHit(b *testing.B) {
	for _, count := range []int{1, 3000} {
		b.Run(fmt.Sprint(count, "files"), func(b *testing.B) {
			s := open(b, b.TempDir(), 0)
			put(b, s, "a", files(count, 1))
			for b.Loop() {
				if !has(s, "a") {
					b.Fatal("miss")
				}
			}
		})
	}
}

package cache

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const childDir = "SANDPIT_TEST_CACHE_CHILD"

// child is this test again in another process, where childDir names the cache.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childDir+"="+dir)
	return cmd
}

// startChild returns when the child has called pause or printed a line.
func startChild(t *testing.T, dir string) (kill func()) {
	cmd := child(t, dir)
	_, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the child said %q", line)
	}
	return func() {
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
}

func pause() {
	fmt.Println("ready")
	_, _ = io.ReadAll(os.Stdin)
}

func TestTwentyFirstCallsFromFourProcessesFillOnce(t *testing.T) {
	var group sync.WaitGroup
	if dir := os.Getenv(childDir); dir != "" {
		s := open(t, dir, 0)
		must(t, os.WriteFile(filepath.Join(dir, "started", fmt.Sprint(os.Getpid())), nil, 0o600))
		for range 5 {
			group.Go(func() {
				entry, _, err := s.Fill(t.Context(), Packages, "", "a", func(ctx context.Context, into string) error {
					_, _ = os.MkdirTemp(filepath.Join(dir, "fills"), "")
					for len(list(filepath.Join(dir, "started"))) < 4 && ctx.Err() == nil {
						time.Sleep(time.Millisecond)
					}
					time.Sleep(3 * lockPoll)
					return files(50, 10)(ctx, into)
				})
				if err != nil || len(list(entry.Dir)) != 50 {
					t.Errorf("got %v, %v", entry, err)
				}
			})
		}
		group.Wait()
		return
	}
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "started"), 0o700))
	must(t, os.Mkdir(filepath.Join(dir, "fills"), 0o700))
	for range 4 {
		group.Go(func() {
			if output, err := child(t, dir).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	group.Wait()
	if fills := len(list(filepath.Join(dir, "fills"))); fills != 1 {
		t.Fatalf("filled %d times", fills)
	}
}

func TestProcessesThatEvictEachOtherKeepWhatTheyHold(t *testing.T) {
	var group sync.WaitGroup
	dir := os.Getenv(childDir)
	if dir == "" {
		dir = t.TempDir()
		group.Go(func() {
			if output, err := child(t, dir).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	s := open(t, dir, 20*blockSize)
	for worker := range 4 {
		group.Go(func() {
			for i := range 100 {
				entry, _, err := s.Fill(t.Context(), Packages, "", fmt.Sprint((i*7+worker)%11), files(3, 10))
				if err != nil {
					t.Error(err)
					return
				}
				time.Sleep(time.Millisecond)
				if got := list(entry.Dir); len(got) != 3 {
					t.Errorf("a held entry has %q", got)
				}
				entry.Release()
			}
		})
	}
	group.Wait()
}

func TestAnotherProcessHoldsAnEntryUntilItDies(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		entry, _, err := open(t, dir, 0).Fill(t.Context(), Packages, "", "held", files(1, 1))
		must(t, err)
		defer entry.Release()
		pause()
		return
	}
	dir := t.TempDir()
	kill := startChild(t, dir)
	s := open(t, dir, 1)
	put(t, s, "a", files(1, 1))
	wantKeys(t, s, "a", "held")
	kill()
	put(t, s, "b", files(1, 1))
	wantKeys(t, s, "b")
}

func TestKillDuringAFill(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		put(t, open(t, dir, 0), "a", func(ctx context.Context, dir string) error {
			defer pause()
			return files(5, 10)(ctx, dir)
		})
		return
	}
	dir := t.TempDir()
	kill := startChild(t, dir)
	s := open(t, dir, 0)
	put(t, s, "b", files(1, 1))
	if len(list(s.path("work"))) != 1 {
		t.Fatal("a live process's work was swept")
	}
	kill()
	if !put(t, s, "a", files(1, 1)) {
		t.Fatal("half an entry was trusted")
	}
	wantKeys(t, s, "a", "b")
}

func TestKillDuringAnEviction(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		s := open(t, dir, 1)
		fmt.Println("ready")
		put(t, s, "new", files(1, 1))
		pause()
		return
	}
	dir := t.TempDir()
	s := open(t, dir, 0)
	put(t, s, "old", files(3000, 0))
	kill := startChild(t, dir)
	eventually(t, "the eviction starts", func() bool { return !slices.Contains(list(s.path("packages")), "old") })
	kill()
	if !put(t, s, "old", files(1, 1)) {
		t.Fatal("half an entry was trusted")
	}
	put(t, s, "new", files(1, 1))
	wantKeys(t, s, "new", "old")
}

func TestFullDisk(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		cmd := child(t, t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil || strings.Contains(string(output), "cannot mount") {
			t.Skipf("a small disk needs user namespaces: %v", err)
		}
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"); err != nil {
		t.Fatal("cannot mount:", err)
	}
	s := open(t, dir, 0)
	put(t, s, "a", files(3, 1<<20))
	put(t, s, "b", files(3, 1<<20))
	wantKeys(t, s, "b")
	_, _, err := s.Fill(t.Context(), Packages, "", "huge", files(5, 1<<20))
	if err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Fatal(err)
	}
	put(t, s, "c", files(3, 1<<20))
	wantKeys(t, s, "c")
}

func TestDamagedEntryIsFilledAgain(t *testing.T) {
	for what, damage := range map[string]func(s *Store) error{
		"truncated file":   func(s *Store) error { return os.Truncate(s.path("packages", "a", "1"), 9) },
		"missing file":     func(s *Store) error { return os.Remove(s.path("packages", "a", "1")) },
		"missing folder":   func(s *Store) error { return os.RemoveAll(s.path("packages", "a")) },
		"truncated record": func(s *Store) error { return os.Truncate(s.path("records", "packages-a"), 9) },
		"missing record":   func(s *Store) error { return os.Remove(s.path("records", "packages-a")) },
	} {
		for _, count := range []int{2, 2 * smallEntry} {
			t.Run(fmt.Sprint(what, " of ", count), func(t *testing.T) {
				dir := t.TempDir()
				s := open(t, dir, 0)
				held, _, err := s.Fill(t.Context(), Packages, "", "a", files(count, 10))
				must(t, err)
				defer held.Release()
				must(t, damage(s))
				if has(open(t, dir, 0), "a") {
					t.Fatal("a new process trusts it")
				}
				eventually(t, "the running process notices", func() bool { return !has(s, "a") })
				if !held.Damaged() {
					t.Fatal("its holder is not told")
				}
				put(t, s, "a", files(count, 10))
				if data, _ := os.ReadFile(filepath.Join(held.Dir, "1")); len(data) != 10 || held.Damaged() {
					t.Fatalf("the file has %d bytes", len(data))
				}
				wantKeys(t, s, "a")
			})
		}
	}
}

func TestCacheDeletedUnderARunningStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	s := open(t, dir, 0)
	for _, victim := range []string{dir, s.Dir(Packages)} {
		put(t, s, "a", files(1, 1))
		before := s.Generation()
		if s.Generation() != before {
			t.Fatal("the generation changed for nothing")
		}
		must(t, os.RemoveAll(victim))
		if has(s, "a") || s.Generation() == before || !put(t, s, "a", files(1, 1)) {
			t.Fatalf("deleting %s went unnoticed", victim)
		}
	}

	// An installer may well make its target again and finish, with half its files gone.
	deleteOnce := sync.OnceValue(func() error { return os.RemoveAll(dir) })
	put(t, s, "b", func(ctx context.Context, into string) error {
		_ = os.WriteFile(filepath.Join(into, "early"), nil, 0o600)
		_ = deleteOnce()
		_ = os.MkdirAll(into, 0o700)
		return files(1, 1)(ctx, into)
	})
	if got := list(s.Path(Packages, "b")); len(got) != 2 {
		t.Fatalf("the entry has %q", got)
	}
}

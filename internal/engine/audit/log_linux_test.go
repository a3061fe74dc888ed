package audit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) (*Log, *bytes.Buffer) {
	t.Helper()
	var warnings bytes.Buffer
	l, err := Open(path, &warnings, func(count int) []byte { return fmt.Appendln(nil, "lost", count) })
	must(t, err)
	return l, &warnings
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %.200q, %v; want %.200q", path, got, err, want)
	}
}

func TestALineGoesToWhateverHasTheName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l, _ := open(t, path)
	for name, rotate := range map[string]func() error{
		"rename":   func() error { return os.Rename(path, path+".1") },
		"delete":   func() error { return os.Remove(path) },
		"truncate": func() error { return os.Truncate(path, 0) },
		"replace":  func() error { os.Remove(path); return os.WriteFile(path, nil, 0o644) },
	} {
		l.Write([]byte("before\n"), false)
		must(t, rotate())
		l.Write([]byte(name+"\n"), false)
		holds(t, path, name+"\n")
		if info, _ := os.Stat(path); info.Mode() != 0o600 {
			t.Errorf("after %s the mode is %v", name, info.Mode())
		}
	}
	must(t, os.WriteFile(path, []byte("torn"), 0o600))
	l.Write([]byte("whole\n"), false)
	holds(t, path, "torn\nwhole\n")
}

func TestLogsShareAFile(t *testing.T) {
	path, line := filepath.Join(t.TempDir(), "log"), strings.Repeat("x", 10_000)+"\n"
	var writers sync.WaitGroup
	for range 4 {
		l, _ := open(t, path)
		writers.Go(func() {
			for range 50 {
				l.Write([]byte(line), false)
			}
			if err := l.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	holds(t, path, strings.Repeat(line, 200))
}

func TestLinesWaitForAFullDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.Symlink("/dev/full", path))
	l, warnings := open(t, path)
	if l.Check() == nil {
		t.Error("a full device passed the check")
	}
	long := strings.Repeat("x", maxWaitingBytes) + "\n"
	l.Write([]byte(long), true)
	l.Write([]byte("expendable\n"), true)
	l.Write([]byte("kept\n"), false)
	must(t, os.Remove(path))
	must(t, l.Check())
	holds(t, path, long+"kept\nlost 1\n")

	must(t, os.Remove(path))
	must(t, os.Symlink("/dev/full", path))
	l.Write([]byte("last\n"), false)
	if err := l.Close(); err == nil || !strings.HasSuffix(warnings.String(), "not in the audit log: last\n") {
		t.Errorf("Close gave %v, and the warnings %q", err, warnings)
	}
}

func TestHalfALineIsTakenBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l, _ := open(t, path)
	// The limit holds for all of this process's files, so it is far past the size of any other.
	const size = 64 << 20
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	must(t, os.Truncate(path, size))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size + 4, Max: usual.Max}))
	l.Write([]byte("a long line\n"), false)
	refusal := l.Check()
	l.mu.Lock()
	info, _ := os.Stat(path)
	l.mu.Unlock()
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))
	if refusal == nil || info.Size() != size {
		t.Errorf("the check gave %v, and the file grew by %d", refusal, info.Size()-size)
	}
	must(t, l.Close())
}

func TestInAMountTheLogFollowsNoLinkAndOutlivesItsCover(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	path := filepath.Join(dir, "log")
	control, _ := open(t, path)
	l, _ := open(t, path)
	l.Beware(dir, true)
	must(t, os.Remove(path))
	must(t, os.Symlink(outside, path))
	l.Write([]byte("mine\n"), false)
	control.Write([]byte("control\n"), false)
	holds(t, outside, "control\n")

	l.mu.Lock()
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	l.mu.Unlock()
	must(t, l.Check())
	holds(t, path, "mine\n")
}

func TestOnlyTheTimerTriesAFileThatStalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l, _ := open(t, path)
	holder, err := os.Open(path)
	must(t, err)
	must(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	l.Write([]byte("first\n"), false)
	l.mu.Lock()
	l.retry.Stop()
	l.mu.Unlock()
	must(t, holder.Close())
	if l.Write([]byte("second\n"), false); l.Check() == nil {
		t.Error("a call was let in")
	}
	holds(t, path, "")
	l.tryAgain()
	must(t, l.Check())
	holds(t, path, "first\nsecond\n")
}

func TestStandardErrorIsWrittenInTurnWithItsOtherText(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	defer func(real *os.File) { os.Stderr = real }(os.Stderr)
	os.Stderr = file
	l, _ := open(t, "/dev/stderr")
	l.Write([]byte("line\n"), false)
	fmt.Fprintln(file, "summary")
	holds(t, file.Name(), "line\nsummary\n")
	must(t, file.Close())
}

package sandpit_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// No test here is parallel, so every descendant of this process belongs to the test's own Runner.

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			pids = append(pids, child)
		}
	}
	return pids
}

// descendants lists this process's descendants that are, or are not, Python.
func descendants(python bool) (pids []int) {
	for queue := children(os.Getpid()); len(queue) > 0; queue = append(queue[1:], children(queue[0])...) {
		if name, _ := os.ReadFile("/proc/" + strconv.Itoa(queue[0]) + "/comm"); strings.HasPrefix(string(name), "python") == python {
			pids = append(pids, queue[0])
		}
	}
	return pids
}

func guests() []int { return descendants(false) }

// drivers includes the fork server that they are forked from, where there is one.
func drivers() []int { return descendants(true) }

func signal(t *testing.T, pids []int, sig syscall.Signal) {
	t.Helper()
	if len(pids) == 0 {
		t.Fatal("found no process to signal")
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig)
		for deadline := time.Now().Add(time.Minute); !inert(pid) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
	}
}

// inert reports whether a signal has stopped or ended every thread of a process.
func inert(pid int) bool {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/stat")
	return !slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path)
		_, state, found := strings.Cut(string(stat), ") ")
		return found && !strings.ContainsAny(state[:1], "TZX")
	})
}

func TestAPooledSandboxThatDiesOrHangsIsReplacedUnnoticed(t *testing.T) {
	for name, fault := range map[string]struct {
		request sandpit.Request
		victims func() []int
		signal  syscall.Signal
	}{
		"driver killed":      {python("print(input())"), drivers, syscall.SIGKILL},
		"driver stopped":     {python("print(input())"), drivers, syscall.SIGSTOP},
		"guest killed":       {python("print(input())"), guests, syscall.SIGKILL},
		"bare guest killed":  {bash("cat"), guests, syscall.SIGKILL},
		"bare guest stopped": {bash("cat"), guests, syscall.SIGSTOP},
	} {
		t.Run(name, func(t *testing.T) {
			runner := sandpittest.Runner(t, sandpit.Policy{})
			isolation(t, runner, "container")
			sandpittest.AwaitWarm(t, runner, fault.request.Language)
			signal(t, fault.victims(), fault.signal)
			fault.request.Input = strings.NewReader("once\n")
			prints(t, runner, fault.request, "once\n")
		})
	}
}

func TestAStallDoesNotRunAProgramTwiceOnAWritableMount(t *testing.T) {
	dir := t.TempDir()
	runner := sandpittest.Runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir, Writable: true}}})
	isolation(t, runner, "container", "landlock")
	sandpittest.AwaitWarm(t, runner, "python")
	// The driver gets its request, and then runs it while its guest cannot say so.
	waiting, relaying := drivers(), guests()
	signal(t, waiting, syscall.SIGSTOP)
	later := func(delay time.Duration, pids []int, sig syscall.Signal) {
		timer := time.AfterFunc(delay, func() {
			for _, pid := range pids {
				_ = syscall.Kill(pid, sig)
			}
		})
		t.Cleanup(func() { timer.Stop() })
	}
	later(500*time.Millisecond, relaying, syscall.SIGSTOP)
	later(600*time.Millisecond, waiting, syscall.SIGCONT)
	later(3*time.Second, relaying, syscall.SIGCONT)
	request := python("import sys\nopen(sys.argv[1], 'a').write('x')")
	request.Args = []string{dir + "/runs"}
	prints(t, runner, request, "")
	if runs, _ := os.ReadFile(dir + "/runs"); string(runs) != "x" {
		t.Errorf("the program ran %d times", len(runs))
	}
}

func TestAGuestsDeathIsThatRunsErrorAlone(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	isolation(t, runner, "container", "none")
	request := python("import time\nprint('started')\ntime.sleep(100)")
	for _, request.Session = range []string{"", "new"} {
		wait := launch(t.Context(), t, runner, request)
		signal(t, guests(), syscall.SIGKILL)
		result, err := wait()
		if err == nil || !strings.Contains(result.Error, "died") || !strings.HasPrefix(result.Stdout, "started") || strings.Count(result.Stdout, "started") > 1 ||
			result.Session != "" || noted(result, `pass session "new"`) != (request.Session != "") {
			t.Errorf("got %s", show(result))
		}
		prints(t, runner, python("print(1)"), "1\n")
	}
}

func TestTheCacheMayBeDeletedUnderARunner(t *testing.T) {
	// Beside the shared cache, since a run's user cannot enter a test's temporary folder.
	dir := sandpittest.CacheDir() + "-deleted-" + strconv.Itoa(os.Getpid())
	t.Cleanup(func() { os.RemoveAll(dir) })
	runner := sandpittest.Runner(t, sandpit.Policy{CacheDir: dir})
	need(t, runner, "c")
	program := sandpit.Request{Language: "c", Code: "#include <stdio.h>\nint main(void) { puts(\"built\"); }"}
	prints(t, runner, program, "built\n")
	sandpittest.AwaitWarm(t, runner, "python")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	prints(t, runner, program, "built\n")
	// The sandbox that was waiting shows the deleted store, where no package can appear.
	if result := prints(t, runner, python("import six\nprint(six.PY3)"), "True\n"); len(result.Installed) == 0 {
		t.Errorf("got %s", show(result))
	}
}

// remover removes a folder when a program prints, which is before its run ends.
type remover string

func (dir remover) Write(p []byte) (int, error) { return len(p), os.RemoveAll(string(dir)) }

func TestDeletingTheCacheDuringARunLosesNoFileOrState(t *testing.T) {
	dir := sandpittest.CacheDir() + "-deleted-midway-" + strconv.Itoa(os.Getpid())
	out, mount := t.TempDir(), dir+"-mount"
	t.Cleanup(func() { os.RemoveAll(dir); os.RemoveAll(mount) })
	if err := errors.Join(os.MkdirAll(mount, 0o777), os.Chmod(mount, 0o777)); err != nil {
		t.Fatal(err)
	}
	runner := sandpittest.Runner(t, sandpit.Policy{CacheDir: dir, OutDir: out, Mounts: []sandpit.Mount{{Path: mount, Writable: true}}})
	isolation(t, runner, "container")
	session := runner.NewSession()
	request := bash("n=1; mkdir " + mount + "/.git; printf made > report; echo")
	request.Stdout = remover(dir)
	prints(t, session, request, "\n")
	holds(t, filepath.Join(out, "report"), "made")
	prints(t, session, bash("echo $n"), "1\n")
}

func TestCloseEndsCallsAndLeavesNothing(t *testing.T) {
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	// The first use of a tier may open what the process then keeps.
	first := sandpittest.Runner(t, sandpit.Policy{})
	isolation(t, first, "container")
	first.Close()
	before := descriptors()

	runner := sandpittest.Runner(t, sandpit.Policy{})
	prints(t, runner.NewSession(), bash("sleep 100 & head -c 1M /dev/zero > kept"), "")
	prints(t, runner, sandpit.Request{Language: "typescript", Code: "const n: number = 1"}, "")
	wait := launch(t.Context(), t, runner, bash(sleeper))
	runner.Prewarm("python", "javascript", "unknown")
	if err := runner.Close(); err != nil {
		t.Error(err)
	}
	if left, open := children(os.Getpid()), descriptors(); len(left) > 0 || open > before {
		t.Errorf("left the processes %v and %d more descriptors", left, open-before)
	}
	_, running := wait()
	_, later := runner.Run(t.Context(), bash("true"))
	if !errors.Is(running, sandpit.ErrUnavailable) || !errors.Is(later, sandpit.ErrUnavailable) {
		t.Errorf("the running call got %v and a later one %v", running, later)
	}
}

func TestATierThatStopsWorkingIsProbedAgain(t *testing.T) {
	// Any program that imports the library can be a guest.
	built, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	guest := filepath.Join(t.TempDir(), "sandpit")
	mend := func() {
		if err := os.WriteFile(guest, built, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	policy := sandpit.Policy{GuestBinary: guest, CacheDir: sandpittest.CacheDir() + "-probed-" + strconv.Itoa(os.Getpid())}
	t.Cleanup(func() { os.RemoveAll(policy.CacheDir) })
	mend()
	first := sandpittest.Runner(t, policy)
	prints(t, first, bash("echo 1"), "1\n")
	first.Close()

	os.Remove(guest)
	runner := sandpittest.Runner(t, policy)
	expect(t, runner, bash("echo 2"), sandpit.StatusRefused, "no sandbox can run bash", "sandpit doctor")
	mend()
	prints(t, runner, bash("echo 3"), "3\n")
}

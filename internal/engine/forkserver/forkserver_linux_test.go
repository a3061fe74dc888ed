package forkserver_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const assertForked = `assert b"forkserver.py" in open("/proc/self/cmdline", "rb").read(), "not a fork"` + "\n"

func runner(t *testing.T, policy sandpit.Policy) *sandpit.Runner {
	t.Helper()
	if sandboxtest.Backend(t).Name() != "namespaces" {
		t.Skip("only the namespaces tier has fork servers")
	}
	return sandpittest.Runner(t, policy)
}

func output(t *testing.T, r *sandpit.Runner, code string, files ...sandpit.File) string {
	t.Helper()
	result, err := r.Run(t.Context(), sandpit.Request{Language: "python", Code: code, Files: files})
	if err != nil || result.Status != sandpit.StatusOK {
		t.Fatalf("%s\ngot %+v, %v", code, result, err)
	}
	return strings.TrimSpace(result.Stdout)
}

// A fresh interpreter is a child of the guest like any other, so a fork must look the same as one.
func TestForkIsConfinedAsAFreshInterpreterIs(t *testing.T) {
	const describe = `
import ctypes, os, resource, signal, socket
status = dict(line.split(":\t") for line in open("/proc/self/status").read().splitlines() if ":\t" in line)
print([status[k] for k in "Uid Gid PPid CapInh CapPrm CapEff CapBnd CapAmb NoNewPrivs Seccomp SigIgn SigBlk Umask Threads".split()])
print(sorted(os.listdir("/proc/self/fd")), sorted(os.environ), os.getcwd(), os.getsid(0) == os.getpid(), socket.if_nameindex())
print([resource.getrlimit(r) for r in (resource.RLIMIT_CORE, resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC)])
print(len([p for p in os.listdir("/proc") if p.isdigit()]))
libc = ctypes.CDLL(None, use_errno=True)
print(libc.setns(-1, 0), ctypes.get_errno(), libc.unshare(0x10000000), ctypes.get_errno())
for path in "/proc/self/comm", "/usr/x", "/x", "/proc/1/mem":
    try: open(path, "w")
    except OSError as error: print(path, error.errno)
`
	forked := output(t, runner(t, sandpit.Policy{}), assertForked+describe)
	// A variable that Python reads at its start rules fork servers out.
	fresh := output(t, runner(t, sandpit.Policy{Env: []string{"PYTHONUNBUFFERED=1"}}),
		strings.Replace(assertForked, " in ", " not in ", 1)+describe)
	if forked != fresh {
		t.Errorf("forked:\n%s\nfresh:\n%s", forked, fresh)
	}
}

func TestForksShareNothing(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	const visit = assertForked + `
import os, random, socket, sys
places = ["/tmp", "/dev/shm", os.environ["HOME"], "."]
assert not hasattr(sys, "visited") and not any(os.path.exists(p + "/visited") for p in places)
sys.visited = [open(p + "/visited", "w") for p in places]
print(random.random(), *[os.readlink("/proc/self/ns/" + n) for n in "user mnt pid net ipc uts".split()], flush=True)
`
	// The first run is still going during the second, since the kernel reuses a namespace's number.
	first := make(chan string, 1)
	go func() {
		_, _ = r.Run(t.Context(), sandpit.Request{Language: "python", Code: visit + "import time; time.sleep(60)", Stdout: sender(first)})
		close(first)
	}()
	var line string
	for piece := range first {
		if line += piece; strings.HasSuffix(line, "\n") {
			break
		}
	}
	earlier, later := strings.Fields(line), strings.Fields(output(t, r, visit))
	if len(earlier) != 7 {
		t.Fatalf("the first run printed %q", line)
	}
	for i := range earlier {
		if earlier[i] == later[i] {
			t.Errorf("both forks have %s", later[i])
		}
	}
}

type sender chan<- string

func (s sender) Write(p []byte) (int, error) { s <- string(p); return len(p), nil }

// Without a cgroup the kernel counts a run's processes against its fork server too.
func TestARunAtItsProcessLimitEndsNoOther(t *testing.T) {
	r := runner(t, sandpit.Policy{Processes: 24})
	const crowd = assertForked + `
import subprocess, time
held = [subprocess.Popen(["sleep", "60"]) for _ in range(20)]
print("full", flush=True)
time.sleep(60)`
	said := make(chan string, 8)
	go func() {
		_, _ = r.Run(t.Context(), sandpit.Request{Language: "python", Code: crowd, Stdout: sender(said), TimeoutMS: 60_000})
		close(said)
	}()
	<-said
	for range 6 {
		output(t, r, assertForked)
	}
	for len(said) > 0 {
		<-said
	}
	select {
	case <-said:
		t.Error("the first run ended")
	default:
	}
}

func TestForkHonoursLimitsAndMounts(t *testing.T) {
	dir := t.TempDir()
	r := runner(t, sandpit.Policy{Memory: 128 << 20, Mounts: []sandpit.Mount{{Path: dir, Writable: true}}})
	output(t, r, assertForked+fmt.Sprintf(`open(%q, "w").write("made")`, dir+"/out"))
	if data, err := os.ReadFile(dir + "/out"); string(data) != "made" {
		t.Errorf("got %q, %v", data, err)
	}
	result, _ := r.Run(t.Context(), sandpit.Request{Language: "python", Code: assertForked + `import time; held = b"x" * (200 << 20); time.sleep(20)`})
	if result.Status != sandpit.StatusMemoryLimit {
		t.Errorf("got %+v", result)
	}
}

func TestProgramMayShadowWhatTheForkServerImported(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	// Unlike assertForked, this does not name a Python file.
	const forked = `assert b"forkserver.py" in open("/proc/self/cmdline", "rb").read()` + "\n"
	for _, name := range []string{"ctypes", "json", "heapq"} {
		use := fmt.Sprintf("import %s; print(%[1]s.MINE)", name)
		given := output(t, r, forked+use, sandpit.File{Path: name + ".py", Content: "MINE = 1"})
		written := output(t, r, forked+fmt.Sprintf("open('%s.py', 'w').write('MINE = 2')\n", name)+use)
		added := output(t, r, forked+fmt.Sprintf("import os, sys; os.mkdir('lib'); open('lib/%s.' + 'py', 'w').write('MINE = 3'); sys.path.insert(0, 'lib')\n", name)+use)
		if got := given + written + added; got != "123" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestForksHaveCommonModulesAndTheirOwnRandomState(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	const draw = "import sys; assert {'json', 'random'} <= sys.modules.keys(); import random; print(random.random())"
	if first, second := output(t, r, draw), output(t, r, draw); first == second {
		t.Errorf("both forks drew %s", first)
	}
}

// loaded repeats a program until it finds a module imported ahead of it, and returns what it then prints.
func loaded(t *testing.T, r *sandpit.Runner, module, code string) string {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if rest, ok := strings.CutPrefix(output(t, r, fmt.Sprintf("import sys; print(%q in sys.modules)\n%s", module, code)), "True"); ok {
			return strings.TrimSpace(rest)
		}
	}
	t.Fatalf("no fork server ever had %s loaded", module)
	return ""
}

func TestHeavyForksHaveTheirOwnRandomState(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	const draw = `import pandas as pd, numpy as np, random, uuid
assert (np.ones((300, 300)) @ np.ones((300, 300)))[0, 0] == 300
print(np.random.rand(), random.random(), uuid.uuid4(), pd.Series(range(10**6)).sample(1).iloc[0])`
	first, second := strings.Fields(loaded(t, r, "pandas", draw)), strings.Fields(loaded(t, r, "pandas", draw))
	for i := range 4 {
		if first[i] == second[i] {
			t.Errorf("both forks drew %s", first[i])
		}
	}
	if got := output(t, r, `import os, sys; print("pandas" in sys.modules); os.environ["A"] = "1"; import pandas`); got != "False" {
		t.Errorf("a program that sets variables first found pandas loaded: %s", got)
	}
}

func TestHeavyForkReturnsItsChart(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	const chart = "import matplotlib.pyplot as plt; plt.bar(['a', 'b'], [2, 5]); plt.show()\n"
	loaded(t, r, "matplotlib.pyplot", chart)
	result, err := r.Run(t.Context(), sandpit.Request{Language: "python", Code: "import sys; assert 'matplotlib' in sys.modules\n" + chart})
	if err != nil || result.Stderr != "" || len(result.Files) != 1 || result.Files[0].MIMEType != "image/png" {
		t.Errorf("got %+v, %v", result, err)
	}
}

// fork servers finds this process's fork servers: the Pythons whose guest is its child.
func forkServers() (pids []int) {
	children := func(pid string) (found []string) {
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			data, _ := os.ReadFile(list)
			found = append(found, strings.Fields(string(data))...)
		}
		return found
	}
	for _, guest := range children("self") {
		for _, child := range children(guest) {
			if cmdline, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.Contains(string(cmdline), "forkserver.py") {
				pid, _ := strconv.Atoi(child)
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func TestARunOutlivesThePythonThatItWasForkedFrom(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	input, feed := io.Pipe()
	said := make(chan string, 8)
	go func() {
		defer feed.Close()
		<-said
		pid := forkServers()[0]
		_ = syscall.Kill(pid, syscall.SIGKILL)
		for syscall.Kill(pid, 0) == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	code := assertForked + "import sys, time; print('begun'); sys.stdin.read(); time.sleep(0.2)"
	result, err := r.Run(t.Context(), sandpit.Request{Language: "python", Code: code, Input: input, Stdout: sender(said)})
	if err != nil || result.Status != sandpit.StatusOK {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestForkServerThatDiesOrHangsIsReplaced(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			r := runner(t, sandpit.Policy{})
			output(t, r, assertForked)
			pids := forkServers()
			if len(pids) != 1 {
				t.Fatalf("found the fork servers %v", pids)
			}
			if err := syscall.Kill(pids[0], signal); err != nil {
				t.Fatal(err)
			}
			for tries := 0; tries < 3 || output(t, r, `print(b"forkserver.py" in open("/proc/self/cmdline", "rb").read())`) != "True"; tries++ {
				if got := output(t, r, "print(6 * 7)"); got != "42" || tries > 20 {
					t.Fatalf("got %q on try %d", got, tries)
				}
			}
		})
	}
}

package safety

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// Each program stops by itself a little past its limit, and waits there for a guard that polls.
var small = sandbox.Spec{Limits: sandbox.Limits{Memory: 96 << 20, Disk: 16 << 20, Processes: 24}}

func TestMemoryLimitCoversTheWholeTree(t *testing.T) {
	const hold = `
children = [subprocess.Popen([sys.executable, "-c", f"import time; held = b'x' * ({args[0]} << 20); print(flush=True); time.sleep({args[1]})"], stdout=subprocess.PIPE) for _ in range(3)]
for child in children: child.stdout.readline()
os.wait()`
	// Where memory is polled, a busy machine can put the poll off, so the children hold it ever longer until it is seen.
	for seconds := 0.3; ; seconds *= 2 {
		exit, output := python(t, confined(t, small), hold, "8", fmt.Sprint(seconds))
		if exit.Code != 0 || exit.OutOfMemory || seconds > 30 {
			t.Fatalf("within the limit: %+v %s", exit, output)
		}
		if exit.PeakMemory >= 8<<20 {
			break
		}
	}
	if exit, output := python(t, confined(t, small), hold, "48", "120"); !exit.OutOfMemory {
		t.Errorf("past the limit: %+v %s", exit, output)
	}
}

func TestMemoryFilesCount(t *testing.T) {
	exit, output := python(t, confined(t, small), `
for _ in range(16):
    fd = os.memfd_create("held")
    os.write(fd, b"x" * (10 << 20))
await_kill()`)
	if !exit.OutOfMemory {
		t.Errorf("got %+v %s", exit, output)
	}
}

func TestProgramsGetTheUsualTimerSlack(t *testing.T) {
	succeeds(t, confined(t, sandbox.Spec{}), "assert libc.prctl(30, 0, 0, 0, 0) <= 50_000  # PR_GET_TIMERSLACK")
}

func TestBeginNarrowsMemory(t *testing.T) {
	box := confined(t, sandbox.Spec{})
	const hold = `held = b"x" * (100 << 20); `
	must(t, box.Begin(48<<20))
	if exit, _ := python(t, box, hold+"await_kill()"); !exit.OutOfMemory {
		t.Errorf("under 48 MiB: %+v", exit)
	}
	must(t, box.Begin(512<<20))
	if exit, _ := python(t, box, hold+"time.sleep(0.1)"); exit.OutOfMemory || exit.Code != 0 {
		t.Errorf("under 512 MiB: %+v", exit)
	}
}

func TestProcessLimit(t *testing.T) {
	exit, output := python(t, confined(t, small), `
for made in range(60):
    try:
        if os.fork() == 0: os.execv("/bin/sleep", ["sleep", "600"])
    except BlockingIOError: sys.exit(print(made))
await_kill()`)
	if made, err := strconv.Atoi(output); !exit.OutOfProcesses && (err != nil || made < 16 || made > 32) {
		t.Errorf("got %+v %s", exit, output)
	}
}

// The guest shares a container's limit with the programs, and must carry on without new threads.
func TestGuestOutlastsAFullProcessTable(t *testing.T) {
	box := confined(t, small)
	for range 5 {
		exit, output := python(t, box, `
children = []
for _ in range(60):
    try: child = os.fork()
    except BlockingIOError: break
    if child == 0:
        for _ in range(200): os.write(1, b" " * 64); os.write(2, b" " * 64)
        time.sleep(600)
    children.append(child)
time.sleep(0.2)
for child in children: os.kill(child, 9); os.waitpid(child, 0)
print("done")`)
		if exit.OutOfProcesses {
			return // A guard that polls has ended the run.
		}
		if strings.TrimSpace(output) != "done" {
			t.Fatalf("got %+v %s", exit, strings.TrimSpace(output))
		}
	}
}

func TestDiskLimitCoversEveryFolder(t *testing.T) {
	box := confined(t, small)
	exit, output := python(t, box, `
for folder in args:
    with open(folder + "/fill", "wb") as file: file.write(b"x" * (7 << 20))
await_kill()`, box.Dirs.Workspace, box.Dirs.Home, box.Dirs.Tmp)
	if !exit.OutOfDisk && !strings.Contains(output, "No space left") {
		t.Errorf("got %+v %s", exit, output)
	}
}

func TestDiskLimitCoversEveryName(t *testing.T) {
	for name, enter := range map[string]string{
		"not UTF-8": `os.mkdir(b"\xff"); os.chdir(b"\xff")`,
		"long":      `for _ in range(6): os.mkdir("n" * 250); os.chdir("n" * 250)`,
	} {
		exit, output := python(t, confined(t, small), enter+`
for name in "abc":
    with open(name, "wb") as file: os.posix_fallocate(file.fileno(), 0, 7 << 20)
await_kill()`)
		if !exit.OutOfDisk && !strings.Contains(output, "No space left") {
			t.Errorf("%s: got %+v %s", name, exit, output)
		}
	}
}

// The program spins until its share of a core, over its whole life, is near the limit. A late poll
// only makes that take longer. With no limit the share stays high, and it gives up.
func TestCPULimit(t *testing.T) {
	const limit, near = 0.1, 0.2
	const spin = `
began, before = time.monotonic(), time.process_time()
while True:
    used = time.process_time() - before
    share = used / (time.monotonic() - began)
    if used >= 0.3 and share <= float(args[0]) or used >= float(args[1]): break
print(share)`
	spec := small
	spec.Limits.CPUs = limit
	exit, output := python(t, confined(t, spec), spin, fmt.Sprint(near), "3")
	if share, err := strconv.ParseFloat(output, 64); err != nil || share > near || exit.CPU.Seconds() < 0.3 {
		t.Errorf("got a share of %s, and %v in all", output, exit.CPU)
	}
	if share, _ := strconv.ParseFloat(succeeds(t, control(t), spin, "0", "0.3"), 64); share <= near {
		t.Logf("this machine is so busy that a program with no limit gets a share of %.2f, so there is no control", share)
	}
}

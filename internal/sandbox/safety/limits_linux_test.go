package safety

import (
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
	if exit, output := python(t, confined(t, small), hold, "8", "0.3"); exit.Code != 0 || exit.OutOfMemory || exit.PeakMemory < 8<<20 {
		t.Errorf("within the limit: %+v %s", exit, output)
	}
	if exit, output := python(t, confined(t, small), hold, "48", "20"); !exit.OutOfMemory {
		t.Errorf("past the limit: %+v %s", exit, output)
	}
}

func TestMemoryFilesCount(t *testing.T) {
	exit, output := python(t, confined(t, small), `
for _ in range(16):
    fd = os.memfd_create("held")
    os.write(fd, b"x" * (10 << 20))
time.sleep(20)`)
	if !exit.OutOfMemory {
		t.Errorf("got %+v %s", exit, output)
	}
}

func TestProgramsGetTheUsualTimerSlack(t *testing.T) {
	succeeds(t, confined(t, sandbox.Spec{}), "assert libc.prctl(30, 0, 0, 0, 0) <= 50_000  # PR_GET_TIMERSLACK")
}

func TestBeginNarrowsMemory(t *testing.T) {
	box := confined(t, sandbox.Spec{})
	const hold = `held = b"x" * (100 << 20); time.sleep(float(args[0]))`
	must(t, box.Begin(48<<20))
	if exit, _ := python(t, box, hold, "20"); !exit.OutOfMemory {
		t.Errorf("under 48 MiB: %+v", exit)
	}
	must(t, box.Begin(512<<20))
	if exit, _ := python(t, box, hold, "0.1"); exit.OutOfMemory || exit.Code != 0 {
		t.Errorf("under 512 MiB: %+v", exit)
	}
}

func TestProcessLimit(t *testing.T) {
	exit, output := python(t, confined(t, small), `
for made in range(60):
    try:
        if os.fork() == 0: os.execv("/bin/sleep", ["sleep", "30"])
    except BlockingIOError: sys.exit(print(made))
time.sleep(20)`)
	if made, err := strconv.Atoi(output); !exit.OutOfProcesses && (err != nil || made < 16 || made > 32) {
		t.Errorf("got %+v %s", exit, output)
	}
}

func TestDiskLimitCoversEveryFolder(t *testing.T) {
	box := confined(t, small)
	exit, output := python(t, box, `
for folder in args:
    with open(folder + "/fill", "wb") as file: file.write(b"x" * (7 << 20))
time.sleep(20)`, box.Dirs.Workspace, box.Dirs.Home, box.Dirs.Tmp)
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
time.sleep(20)`)
		if !exit.OutOfDisk && !strings.Contains(output, "No space left") {
			t.Errorf("%s: got %+v %s", name, exit, output)
		}
	}
}

func TestCPULimit(t *testing.T) {
	spec := small
	spec.Limits.CPUs = 0.2
	exit, output := python(t, confined(t, spec), `
began, used = time.time(), time.process_time()
while time.process_time() - used < 0.3: pass
print((time.process_time() - used) / (time.time() - began))`)
	if share, err := strconv.ParseFloat(output, 64); err != nil || share > 0.4 || exit.CPU.Seconds() < 0.3 {
		t.Errorf("got a share of %s, and %v in all", output, exit.CPU)
	}
}

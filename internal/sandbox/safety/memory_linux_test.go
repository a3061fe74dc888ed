package safety

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
)

// roomy has far more disk than memory.
var roomy = sandbox.Spec{Limits: sandbox.Limits{Memory: 48 << 20, Disk: 256 << 20, Processes: 24}}

const filling = `import mmap
MiB = 1 << 20
def fill(file, size):
    for _ in range(size): file.write(b"x" * MiB)
    file.flush()
def touch(memory):
    for at in range(0, len(memory), 4096): memory[at] = 1
`

// onEachTmp runs a test again with the host's temporary folder in memory, for the tier whose files lie there.
func onEachTmp(t *testing.T, test func(*testing.T)) {
	t.Run("usual", test)
	if _, err := os.Stat("/dev/shm"); err == nil && !traits(t).OwnRoot {
		t.Setenv("TMPDIR", "/dev/shm")
		t.Run("tmpfs", test)
	}
}

func TestFilesAreNotMemory(t *testing.T) {
	onEachTmp(t, func(t *testing.T) {
		for name, code := range map[string]string{
			"in each folder": `
for folder in [".", os.environ["HOME"], os.environ["TMPDIR"], *args]: fill(open(folder + "/big", "wb"), 40)`,
			"at once":          `file = open("big", "wb"); os.posix_fallocate(file.fileno(), 0, 120 * MiB)`,
			"without a name":   `import tempfile; file = tempfile.TemporaryFile(); fill(file, 120)`,
			"coming and going": "for _ in range(3): fill(open('big', 'wb'), 100); os.remove('big')",
			"mapped": `
file = open("big", "w+b"); file.truncate(120 * MiB); mapped = mmap.mmap(file.fileno(), 0); touch(mapped)`,
		} {
			var shared []string
			if traits(t).OwnRoot {
				shared = []string{"/dev/shm"}
			}
			box := confined(t, roomy)
			// The pause gives a guard that polls the time to be wrong.
			exit, output := python(t, box, filling+code+"\ntime.sleep(0.1)", shared...)
			if exit.Code != 0 || exit.OutOfMemory || exit.PeakMemory > 40<<20 && name != "mapped" {
				t.Errorf("%s: got %+v %s", name, exit, output)
			}
			must(t, box.Close())
		}
	})
}

func TestFilesLeaveTheMemoryLimitAsItIs(t *testing.T) {
	onEachTmp(t, func(t *testing.T) {
		const kept, deleted = "fill(open('big', 'wb'), 100)\n", "fill(open('big', 'wb'), 100); os.remove('big')\n"
		for name, code := range map[string]string{
			"private":              kept + `held = b"x" * (100 * MiB)`,
			"after a deleted file": deleted + `held = b"x" * (100 * MiB)`,
			"shared":               kept + `held = mmap.mmap(-1, 100 * MiB); touch(held)`,
			"memfd":                kept + `held = open(os.memfd_create("held"), "wb"); fill(held, 100)`,
		} {
			box := confined(t, roomy)
			if exit, output := python(t, box, filling+code+"\nawait_kill()"); !exit.OutOfMemory {
				t.Errorf("%s: got %+v %s", name, exit, output)
			}
			must(t, box.Close())
		}
	})
}

func TestEarlierFilesAreNeitherMemoryNorRoomForIt(t *testing.T) {
	box := confined(t, roomy)
	must(t, box.Put(box.Dirs.Workspace, []sandbox.File{{Path: "input", Data: bytes.Repeat([]byte("x"), 60<<20)}}))
	succeeds(t, box, filling+`fill(open("big", "wb"), 100)`)
	must(t, box.Begin(32<<20))
	if exit, output := python(t, box, `held = b"x" * (8 << 20); time.sleep(0.1)`); exit.Code != 0 || exit.OutOfMemory {
		t.Errorf("within the limit: %+v %s", exit, output)
	}
	if exit, output := python(t, box, `held = b"x" * (44 << 20); await_kill()`); !exit.OutOfMemory {
		t.Errorf("past the limit: %+v %s", exit, output)
	}
}

func TestPassingALargeDiskLimitIsNotOutOfMemory(t *testing.T) {
	spec := roomy
	spec.Limits.Memory, spec.Limits.Disk = 24<<20, 96<<20
	for name, code := range map[string]string{
		"large files": `for name in "abc": fill(open(name, "wb"), 40)`,
		"small files": `for name in range(26000): open(str(name), "w").write("x")`,
	} {
		if name == "small files" && !traits(t).OwnRoot {
			continue // On a disk they cost no memory, and much time.
		}
		exit, output := python(t, confined(t, spec), filling+code+"\nawait_kill()")
		if exit.OutOfMemory || !exit.OutOfDisk && !strings.Contains(output, "No space left") {
			t.Errorf("%s: got code %d, %+v %s", name, exit.Code, exit.Usage, output)
		}
	}
}

func needsCgroup(t *testing.T) {
	t.Helper()
	if _, err := cgroup.Find(sandbox.Transient); err != nil || !traits(t).Confines || traits(t).Images {
		t.Skip("the memory limit is polled")
	}
}

func TestABurstOfMemoryIsSeen(t *testing.T) {
	needsCgroup(t)
	// After a rest the polls are far apart.
	const burst = `import mmap; time.sleep(0.3); mmap.mmap(-1, 52 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()`
	if exit, output := python(t, confined(t, roomy), burst); !exit.OutOfMemory {
		t.Errorf("got %+v %s", exit, output)
	}
}

func TestABurstOfSeveralProcessesIsSeen(t *testing.T) {
	needsCgroup(t)
	const burst = `import mmap; time.sleep(0.3)
(held, holds), (release, releases) = os.pipe(), os.pipe()
child = os.fork()
memory = mmap.mmap(-1, 25 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
if child == 0: os.write(holds, b"x"); os.read(release, 1); os._exit(0)
os.close(holds)  # so that the read ends if the child is the one that is killed
os.read(held, 1); os.write(releases, b"x"); memory.close(); os.wait()`
	for range 3 {
		if exit, output := python(t, confined(t, roomy), burst); !exit.OutOfMemory {
			t.Errorf("got %+v %s", exit, output)
		}
	}
}

func TestAnEarlierPeakDoesNotMakeAFileMemory(t *testing.T) {
	needsCgroup(t)
	box := confined(t, sandbox.Spec{Limits: sandbox.Limits{Memory: 256 << 20, Disk: 256 << 20, Processes: 24}})
	succeeds(t, box, `held = b"x" * (120 << 20)`)
	for range 3 {
		must(t, box.Begin(24<<20))
		if exit, output := python(t, box, filling+`time.sleep(0.3); fill(open("f", "wb"), 30); os.remove("f")`); exit.OutOfMemory {
			t.Errorf("got %+v %s", exit, output)
		}
	}
}

func TestMemoryThatNoProcessShowsCounts(t *testing.T) {
	needsCgroup(t)
	exit, output := python(t, confined(t, roomy), filling+`
held = [mmap.mmap(-1, 10 * MiB) for _ in range(10)]
for piece in held: touch(piece); piece.madvise(mmap.MADV_DONTNEED)
await_kill()`)
	if !exit.OutOfMemory {
		t.Errorf("got %+v %s", exit, output)
	}
}

// The test runs itself again, in a cgroup that stands for a host with less memory than the sandbox's limit.
func TestTheHostsShortageIsNotTheProgramsFault(t *testing.T) {
	needsCgroup(t)
	if os.Getenv("IN_SMALL_HOST") != "" {
		cmd := pythonCommand(t, `held = b"x" * (500 << 20)`)
		exit, err := confined(t, sandbox.Spec{}).Run(t.Context(), cmd)
		if !errors.Is(err, sandbox.ErrHostOutOfMemory) || exit.OutOfMemory {
			t.Errorf("got %+v, %v", exit, err)
		}
		return
	}
	groups, err := os.ReadFile("/proc/self/cgroup")
	must(t, err)
	own := regexp.MustCompile(`:memory:(.*)`).FindSubmatch(groups)
	if own == nil {
		t.Skip("only cgroup v1 lets a group that holds processes have limited children")
	}
	host := fmt.Sprintf("/sys/fs/cgroup/memory%s/small-host-%d", own[1], os.Getpid())
	if err := os.Mkdir(host, 0o755); err != nil {
		t.Skip(err)
	}
	defer func() { must(t, os.Remove(host)) }()
	must(t, os.WriteFile(host+"/memory.limit_in_bytes", []byte("400M"), 0))
	must(t, os.WriteFile(host+"/memory.swappiness", []byte("0"), 0))
	again := exec.Command("sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, host, os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "IN_SMALL_HOST=1")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

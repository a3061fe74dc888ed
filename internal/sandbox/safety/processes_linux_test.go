package safety

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/sandbox"
)

func TestNothingOfTheServersLeaksIn(t *testing.T) {
	t.Setenv("SERVER_KEY", "secret")
	path := folder(t, "file", "secret") + "/file"
	leaky, err := unix.Open(path, unix.O_RDONLY, 0) // As a careless parent leaves one.
	must(t, err)
	defer unix.Close(leaky)
	check := `
def is_open(fd):
    try: return bool(os.fstat(fd))
    except OSError: return False
print([fd for fd in range(3, 1024) if is_open(fd)] == [], "SERVER_KEY" not in os.environ)`
	if got := succeeds(t, confined(t, sandbox.Spec{}), check); got != "True True" {
		t.Errorf("no descriptor, no variable: %s", got)
	}
	if got, _ := exec.Command("/usr/bin/python3", "-c", program(check)).Output(); string(got) != "False False\n" {
		t.Errorf("a plain child should get both: %s", got)
	}
}

func TestProgramHasNoPrivilege(t *testing.T) {
	status := succeeds(t, confined(t, sandbox.Spec{}), `
assert os.getuid() != 0 and os.getgid() != 0 and 0 not in os.getgroups()
assert os.getsid(0) == os.getpid()
print(open("/proc/self/status").read())`)
	for _, line := range []string{"CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		if !strings.Contains(status, line) {
			t.Errorf("no %q in\n%s", line, status)
		}
	}
}

func TestProgramIsNotTheHostsRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is about a root server")
	}
	dir := folder(t, "file", "secret")
	must(t, os.Chmod(dir+"/file", 0o600))
	denied(t, confined(t, sandbox.Spec{Mounts: []sandbox.Mount{{Source: dir, Kind: sandbox.Own}}}), readsSecret, dir+"/file")
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	other := exec.Command("sleep", "600")
	other.Env = []string{"KEY=secret"}
	must(t, other.Start())
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	box := confined(t, sandbox.Spec{})
	for _, attempt := range []string{
		`os.kill(int(args[0]), signal.SIGCONT)`,
		`assert "secret" in open(f"/proc/{args[0]}/environ").read()`,
		`assert "sleep" in open(f"/proc/{args[0]}/cmdline").read()`,
		`import resource; resource.prlimit(int(args[0]), resource.RLIMIT_CORE, (0, 0))`,
		`os.setpriority(os.PRIO_PROCESS, int(args[0]), 19)`,
		`os.sched_setaffinity(int(args[0]), os.sched_getaffinity(0))`,
	} {
		denied(t, box, attempt, strconv.Itoa(other.Process.Pid))
	}
}

func TestOwnProcessesCanBeSignalled(t *testing.T) {
	succeeds(t, confined(t, sandbox.Spec{}), signalsOwnTree)
}

const signalsOwnTree = `
child = subprocess.Popen(["sleep", "600"])
os.setpriority(os.PRIO_PROCESS, child.pid, 19); os.sched_setaffinity(child.pid, os.sched_getaffinity(0))
child.terminate(); assert child.wait() == -15
group = subprocess.Popen(["sleep", "600"], start_new_session=True); os.killpg(group.pid, 9); assert group.wait() == -9
try: signal.raise_signal(signal.SIGINT); time.sleep(60); sys.exit(1)
except KeyboardInterrupt: pass`

func TestGuestIsBeyondItsProgram(t *testing.T) {
	box := confined(t, sandbox.Spec{})
	succeeds(t, box, `
guest = os.getppid()
for number in range(1, 65):
    try: os.kill(guest, number)
    except PermissionError: pass
if guest == 1:  # Some come while it handles another.
    for number in (signal.SIGURG, signal.SIGCHLD, signal.SIGTERM) * 5000: os.kill(guest, number)
for name in ("mem", "environ", "exe", "fd/3", "fd/0", "cwd"):
    try: os.open(f"/proc/{guest}/{name}", os.O_RDONLY)
    except OSError: continue
    sys.exit(name + " was opened")`)
	denied(t, box, `import resource; resource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))`)
	if got := succeeds(t, box, `print("alive")`); got != "alive" {
		t.Errorf("got %q", got)
	}
}

// Each call has arguments that the kernel rejects, so it does nothing even unconfined. Confined, it never gets that far.
func TestDangerousCallsNeverReachTheKernel(t *testing.T) {
	const call = `libc.syscall(*[ctypes.c_long(int(a)) for a in args]); print(errno.errorcode[ctypes.get_errno()])`
	box, open := confined(t, sandbox.Spec{}), control(t)
	for name, numbers := range map[string][]int{
		"unshare":    {unix.SYS_UNSHARE, unix.CLONE_NEWUSER | 1},
		"clone":      {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS},
		"clone3":     {unix.SYS_CLONE3, 0, 0},
		"setns":      {unix.SYS_SETNS, -1, 0},
		"mount":      {unix.SYS_MOUNT, 0, 0, 0, 0, 0},
		"open_tree":  {unix.SYS_OPEN_TREE, -1, 0, -1},
		"keyctl":     {unix.SYS_KEYCTL, 9999},
		"add_key":    {unix.SYS_ADD_KEY, 0, 0, 0, 0, 0},
		"bpf":        {unix.SYS_BPF, 9999, 0, 0},
		"io_uring":   {unix.SYS_IO_URING_SETUP, 0, 0},
		"vsock":      {unix.SYS_SOCKET, unix.AF_VSOCK, -1, 0},
		"crypto API": {unix.SYS_SOCKET, unix.AF_ALG, -1, 0},
		"ptrace":     {unix.SYS_PTRACE, unix.PTRACE_PEEKDATA, -1},
		"TIOCSTI":    {unix.SYS_IOCTL, -1, unix.TIOCSTI, 0},
	} {
		args := strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]"))
		got, unfiltered := succeeds(t, box, call, args...), succeeds(t, open, call, args...)
		if !strings.Contains("EPERM ENOSYS EACCES EAFNOSUPPORT", got) {
			t.Errorf("%s reached the kernel: %s", name, got)
		}
		if got == unfiltered {
			t.Logf("%s: this host itself answers %s, so there is no control", name, got)
		}
	}
	denied(t, box, `assert libc.syscall(int(args[0]), 0, 0) == -1 and ctypes.get_errno() == errno.EINVAL`, strconv.Itoa(unix.SYS_CLONE3))
}

func TestForeignABIKillsTheProgram(t *testing.T) {
	attempt := map[string]string{
		// mov eax, 20 (i386's getpid); int 0x80; ret
		"amd64": `
import mmap
page = mmap.mmap(-1, 4096, prot=7); page.write(bytes.fromhex("b814000000cd80c3"))
assert ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))() == os.getpid()`,
		// Only a 32-bit program can make 32-bit calls here. This one is: mov r0, #0; mov r7, #1 (exit); svc #0
		"arm64": `
import struct
header = struct.pack("<16sHHIIIIIHHHHHH", b"\x7fELF\1\1\1", 2, 40, 1, 0x10054, 52, 0, 0x5000000, 52, 32, 1, 0, 0, 0)
segment = struct.pack("<8I", 1, 0, 0x10000, 0x10000, 96, 96, 5, 0x10000)
with open("arm32", "wb") as file: file.write(header + segment + struct.pack("<3I", 0xe3a00000, 0xe3a07001, 0xef000000))
os.chmod("arm32", 0o700); os.execv("./arm32", ["arm32"])`,
	}[runtime.GOARCH]
	if exit, _ := python(t, control(t), attempt); exit.Code != 0 {
		t.Skip("this kernel has no 32-bit ABI")
	}
	if exit, output := python(t, confined(t, sandbox.Spec{}), attempt); exit.Signal != int(unix.SIGSYS) {
		t.Errorf("got %+v: %s", exit, output)
	}
}

// daemonize leaves a process that has left its parent, group and session. Its last argument marks it.
const daemonize = `subprocess.run(["setsid", "-f", "sh", "-c", "echo started; sleep 600; :", args[0]])` + "\n"

// marked counts the host's processes that have mark as an argument.
func marked(mark string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if cmdline, _ := os.ReadFile(path); strings.Contains(string(cmdline), mark) {
			count++
		}
	}
	return count
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never true: " + what)
		}
	}
}

func TestNoDescendantOutlivesARun(t *testing.T) {
	box, mark := confined(t, sandbox.Spec{}), rand.Text()
	cmd := pythonCommand(t, daemonize, mark)
	cmd.Linger = true
	_, err := box.Run(t.Context(), cmd)
	must(t, err)
	eventually(t, "a lingering command's daemon runs", func() bool { return marked(mark) > 0 })
	succeeds(t, box, "pass")
	eventually(t, "the daemon has ended", func() bool { return marked(mark) == 0 })
}

func TestSandboxDiesWithAKilledServer(t *testing.T) {
	if mark := os.Getenv("SAFETY_SERVER"); mark != "" {
		cmd := pythonCommand(t, daemonize+"time.sleep(600)", mark)
		cmd.Stdout = os.Stdout
		_, err := confined(t, sandbox.Spec{}).Run(t.Context(), cmd)
		t.Fatal(errors.Join(errors.New("the server was not killed"), err))
	}
	tier(t)
	mark, scratch := rand.Text(), folder(t)
	server := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), "SAFETY_SERVER="+mark, "TMPDIR="+scratch)
	output, err := server.StdoutPipe()
	must(t, errors.Join(err, server.Start()))
	line, _ := bufio.NewReader(output).ReadString('\n')
	running := marked(mark)
	_, _ = server.Process.Kill(), server.Wait()
	if line != "started\n" || running < 2 {
		t.Fatalf("the server printed %q and ran %d processes", line, running)
	}
	eventually(t, "the sandbox has ended", func() bool { return marked(mark) == 0 })
	eventually(t, "its folder is gone", func() bool { left, _ := filepath.Glob(scratch + "/sandpit-*"); return len(left) == 0 })
}

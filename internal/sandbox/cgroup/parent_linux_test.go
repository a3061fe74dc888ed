package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLocate(t *testing.T) {
	for name, c := range map[string]struct{ groups, mounts, controller, want string }{
		"v2":             {"0::/user.slice/a:b.scope\n", "1 2 0:3 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n", "", "/sys/fs/cgroup/user.slice/a:b.scope"},
		"v1 together":    {"3:cpu,cpuacct:/x\n", "1 2 0:3 / /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n", "cpuacct", "/c/cpu,cpuacct/x"},
		"in a container": {"4:memory:/docker/1\n", "1 2 0:3 /docker/1 /c/memory ro - cgroup cgroup rw,memory\n", "memory", "/c/memory"},
		"out of view":    {"4:memory:/other\n", "1 2 0:3 /docker/1 /c/memory ro - cgroup cgroup rw,memory\n", "memory", ""},
	} {
		if got := locate(c.groups, c.mounts)[c.controller]; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSweepRemovesOnlyADeadServersGroups(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	stays := map[string]bool{
		fmt.Sprintf("%s%d-1", namePrefix(), ended.Process.Pid): false,
		fmt.Sprintf("%s%d-1", namePrefix(), os.Getpid()):       true,
		fmt.Sprintf("sandpit-1-%d-1", ended.Process.Pid):       true,
		"someone-elses": true,
	}
	for name := range stays {
		if err := os.Mkdir(filepath.Join(dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	(&Parent{1, map[string]string{"pids": dir}}).sweep()
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) == want {
			t.Errorf("%s: should stay: %t", name, want)
		}
	}
}

// A server that is restarted at once finds the killed one's programs still dying.
func TestSweepRemovesAGroupThatIsNotEmptyYet(t *testing.T) {
	parent, err := find()
	if err != nil {
		t.Skipf("this user can make no cgroup: %v", err)
	}
	sleeper := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sleep", "600")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return cmd
	}
	server, program := sleeper(), sleeper()
	dir := filepath.Join(parent.dirs["pids"], fmt.Sprintf("%s%d-1", namePrefix(), server.Process.Pid))
	t.Cleanup(func() {
		_ = program.Wait()
		_ = unix.Rmdir(dir)
	})
	err = errors.Join(os.Mkdir(dir, 0o755), write(dir, "cgroup.procs", fmt.Sprint(program.Process.Pid)), server.Process.Kill())
	_ = server.Wait()
	if err != nil {
		t.Fatal(err)
	}
	parent.sweep()
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is left", dir)
	}
}

func TestAShortageOfDescriptorsIsNotRemembered(t *testing.T) {
	found.parent, found.err = nil, nil
	var usual unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &usual)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	isShortage := func(err error) bool { return errors.Is(err, unix.EMFILE) }
	_, during := Find(isShortage)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if _, after := Find(isShortage); !isShortage(during) || isShortage(after) {
		t.Errorf("got %v, and then %v", during, after)
	}
}

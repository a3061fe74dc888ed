package guest

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
)

// killAll kills every process that the guest started, and their descendants.
func (j *jail) killAll() {
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, syscall.SIGKILL) // This reaches the guest's own PID namespace alone.
		return
	}
	j.killing.Lock()
	defer j.killing.Unlock()
	// Only a child that is not yet reaped is sure to keep its pid. Each that dies
	// hands its own children to the guest, a subreaper, for the next round.
	for round := 0; round < 5000; round++ {
		j.mu.Lock()
		children := childrenOf(os.Getpid())
		for _, pid := range children {
			// No group is the guest's own, since each child starts a session.
			if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != os.Getpid() {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		j.mu.Unlock()
		if len(children) == 0 {
			return
		}
		awaitChild(min(time.Duration(round+1)*100*time.Microsecond, 2*time.Millisecond))
		j.reap()
	}
}

// awaitChild sleeps in the kernel, since Go's own timers round up to a millisecond.
func awaitChild(d time.Duration) {
	_ = confine.SetSlack(confine.UsualSlack)
	pause := syscall.NsecToTimespec(int64(d))
	_ = syscall.Nanosleep(&pause, nil)
}

// descendants lists the guest's whole tree.
func descendants() []int {
	if os.Getpid() == 1 && !listsChildren() {
		return othersInNamespace()
	}
	tree := childrenOf(os.Getpid())
	for i := 0; i < len(tree); i++ {
		tree = append(tree, childrenOf(tree[i])...)
	}
	return tree
}

// listsChildren is false under gVisor, and on a kernel built without that part of /proc.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat(procPath(1, "task/1/children"))
	return err == nil
})

func othersInNamespace() (pids []int) {
	for _, name := range namesIn("/proc") {
		if pid, _ := strconv.Atoi(name); pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func childrenOf(pid int) []int {
	var children []int
	for _, thread := range namesIn(procPath(pid, "task")) {
		for field := range bytes.FieldsSeq(readProc(procPath(pid, "task/"+thread+"/children"))) {
			children = append(children, int(number(field)))
		}
	}
	return children
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc reads a file in /proc, which is empty once its process has gone.
func readProc(path string) []byte {
	data, _ := os.ReadFile(path)
	return data
}

func namesIn(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// statFields returns the fields of a process's stat that follow its name, so that index 0 is its state.
func statFields(pid int) [][]byte {
	stat := readProc(procPath(pid, "stat"))
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

// procValue reads the number that follows key in a file such as status. It is -1 where there is none.
func procValue(data []byte, key string) int64 { return valueAfter(data, "\n"+key+":") }

func valueAfter(data []byte, label string) int64 {
	_, rest, _ := bytes.Cut(data, []byte(label))
	for field := range bytes.FieldsSeq(rest) {
		return number(field)
	}
	return -1
}

func number(field []byte) int64 {
	n, _ := strconv.ParseInt(string(field), 10, 64)
	return n
}

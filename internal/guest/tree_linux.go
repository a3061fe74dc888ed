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
func (sb *sandbox) killAll() {
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, syscall.SIGKILL) // This reaches the guest's own PID namespace alone.
		return
	}
	sb.killing.Lock()
	defer sb.killing.Unlock()
	// Only a child that is not yet reaped is sure to keep its pid. Each that dies
	// hands its own children to the guest, a subreaper, for the next round.
	for round := 0; round < 5000; round++ {
		sb.mu.Lock()
		children := childrenOf(os.Getpid())
		for _, pid := range children {
			// No group is the guest's own, since each child starts a session.
			if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != os.Getpid() {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		sb.mu.Unlock()
		if len(children) == 0 {
			return
		}
		awaitChild(min(time.Duration(round+1)*100*time.Microsecond, 2*time.Millisecond))
		sb.reap()
	}
}

// awaitChild sleeps in the kernel, since Go's own timers round up to a millisecond.
func awaitChild(d time.Duration) {
	_ = confine.SetTimerSlack(confine.DefaultTimerSlack)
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

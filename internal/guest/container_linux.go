package guest

import (
	"runtime"
	"sync"
)

// spareThreads is more than the guest ever has in system calls at once.
const spareThreads = 4

// reserveThreads has the runtime make threads now, which it then keeps. Programs
// can use up a container's processes, and Go crashes when it is refused a thread.
func reserveThreads() {
	var held sync.WaitGroup
	held.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		}()
	}
	held.Wait()
}

// memoryKills counts the processes that the container's cgroup, of version 2 or 1, has killed.
func memoryKills() int64 {
	for _, path := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		if kills := valueAfter(readProc(path), "\noom_kill "); kills >= 0 {
			return kills
		}
	}
	return 0
}

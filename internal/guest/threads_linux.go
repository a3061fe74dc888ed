package guest

import (
	"runtime"
	"sync"
)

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

package guest

import "sync"

// polls are the goroutines that watch a sandbox. None may outlast it, since the next has its descriptors' numbers.
type polls struct {
	stopped chan struct{}
	// running is held for reading by each, and for good once they have been stopped.
	running sync.RWMutex
}

func (p *polls) Go(poll func()) {
	if p.running.TryRLock() {
		go func() {
			defer p.running.RUnlock()
			poll()
		}()
	}
}

func (p *polls) stop() {
	close(p.stopped)
	p.running.Lock()
}

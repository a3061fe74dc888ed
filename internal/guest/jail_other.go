//go:build !linux

package guest

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// jail, away from Linux, confines nothing. It serves the tier "none" alone.
type jail struct {
	scratch string

	mu      sync.Mutex
	started []int
	cpu     time.Duration
}

func enter(plan *confine.Plan) (*jail, error) {
	if plan.Root != nil || plan.Landlock != nil || plan.Seccomp != nil {
		return nil, errors.New("confinement needs Linux")
	}
	for _, link := range plan.Links {
		_ = makeLink(link) // Windows lets few users make links, and the real path works.
	}
	return &jail{scratch: plan.Scratch}, nil
}

func listenForProxy(*wire.Conn, []confine.Forward) (int, error) {
	return 0, errors.New("the proxy needs Linux")
}

func (j *jail) spawn(program string, cmd wire.Command, files []*os.File, ended func(code, signal int)) (int, error) {
	process, err := startProcess(program, cmd, files)
	if err != nil {
		return 0, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.started = append(j.started, process.Pid)
	go func() {
		state, err := process.Wait()
		if err != nil {
			ended(1, 0)
			return
		}
		j.mu.Lock()
		j.cpu += state.UserTime() + state.SystemTime()
		j.mu.Unlock()
		ended(endOf(state))
	}()
	return process.Pid, nil
}

func (j *jail) killAll() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, pid := range j.started {
		j.signal(pid, true)
	}
	j.started = nil
}

func (j *jail) leave() {
	j.killAll()
	_ = safefs.RemoveAll(j.scratch) // The host tries too, and reports.
}

func (j *jail) watch() {}

func (j *jail) begin(int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cpu = 0
}

func (j *jail) usage() wire.Answer {
	j.mu.Lock()
	defer j.mu.Unlock()
	return wire.Answer{CPU: j.cpu}
}

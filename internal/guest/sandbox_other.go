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

// A sandbox, away from Linux, confines nothing. It serves the tier "none" alone.
type sandbox struct {
	scratch string

	mu      sync.Mutex
	started map[int]processGroup
	cpu     time.Duration
}

func applyPlan(plan *confine.Plan) (*sandbox, error) {
	if plan.Root != nil || plan.Landlock != nil || plan.Seccomp != nil {
		return nil, errors.New("confinement needs Linux")
	}
	for _, folder := range plan.Folders {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return nil, err
		}
	}
	for _, link := range plan.Links {
		_ = makeLink(link) // Windows lets few users make links, and the real path works.
	}
	sb := &sandbox{scratch: plan.Scratch, started: map[int]processGroup{}}
	sb.shutDownOnSIGTERM()
	return sb, nil
}

func pipe(processReads bool) (ours, its *os.File, err error) {
	if ours, its, err = os.Pipe(); processReads {
		return its, ours, err
	}
	return ours, its, err
}

func serveSandboxes() error { return errors.New("a reusable guest needs Linux") }

type proxy struct{}

var errNoProxy = errors.New("the proxy needs Linux")

func newProxy(*wire.Conn, *sandbox) *proxy                   { return nil }
func (*proxy) listenForProxy([]confine.Forward) (int, error) { return 0, errNoProxy }
func (*proxy) listenForHost() (int, error)                   { return 0, errNoProxy }

// listenForServices leaves that to the host, whose loopback this is.
func (*proxy) listenForServices(bool) (int, error) { return 0, nil }

func (sb *sandbox) spawn(program string, cmd wire.Command, files []*os.File, ended exitFunc) (int, error) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	process, group, err := startProcess(program, cmd, files)
	if err != nil {
		return 0, err
	}
	pid := process.Pid
	sb.started[pid] = group
	go func() {
		state, err := process.Wait()
		if err != nil {
			ended(1, 0)
			return
		}
		sb.mu.Lock()
		sb.cpu += state.UserTime() + state.SystemTime()
		if group.hasLostItsID() {
			delete(sb.started, pid)
		}
		sb.mu.Unlock()
		ended(endOf(state))
	}()
	return pid, nil
}

// signal interrupts or kills a started process and its group.
func (sb *sandbox) signal(pid int, kill bool) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if group, ok := sb.started[pid]; ok {
		group.signal(kill)
	}
}

func (*sandbox) killDriver(int) bool { return false }

func (sb *sandbox) killAll() {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for _, group := range sb.started {
		group.signal(true)
		group.release()
	}
	clear(sb.started)
}

func (sb *sandbox) shutDown() {
	sb.killAll()
	_ = safefs.RemoveAll(sb.scratch) // The host tries too, and reports.
}

func (sb *sandbox) watch() {}

func (sb *sandbox) upperLayer(string) *os.Root { return nil }

func isOpaque(*os.Root, string) bool { return false }

func (sb *sandbox) begin(_, _ int64) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.cpu = 0
}

const seesRunningCPU = false

func (sb *sandbox) processorTime() wire.Answer { return sb.usage() }

func (sb *sandbox) addReaped(*wire.Answer) {}

func (sb *sandbox) usage() wire.Answer {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return wire.Answer{CPU: sb.cpu}
}

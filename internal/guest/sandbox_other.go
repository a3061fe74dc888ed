//go:build !linux

package guest

import (
	"errors"
	"io/fs"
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
	started []int
	cpu     time.Duration
}

func applyPlan(plan *confine.Plan) (*sandbox, error) {
	if plan.Root != nil || plan.Landlock != nil || plan.Seccomp != nil {
		return nil, errors.New("confinement needs Linux")
	}
	for _, link := range plan.Links {
		_ = makeLink(link) // Windows lets few users make links, and the real path works.
	}
	return &sandbox{scratch: plan.Scratch}, nil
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

func (sb *sandbox) spawn(program string, cmd wire.Command, files []*os.File, ended exitFunc) (int, error) {
	process, err := startProcess(program, cmd, files)
	if err != nil {
		return 0, err
	}
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.started = append(sb.started, process.Pid)
	go func() {
		state, err := process.Wait()
		if err != nil {
			ended(1, 0)
			return
		}
		sb.mu.Lock()
		sb.cpu += state.UserTime() + state.SystemTime()
		sb.mu.Unlock()
		ended(endOf(state))
	}()
	return process.Pid, nil
}

func (sb *sandbox) killAll() {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for _, pid := range sb.started {
		sb.signal(pid, true)
	}
	sb.started = nil
}

func (sb *sandbox) shutDown() {
	sb.killAll()
	_ = safefs.RemoveAll(sb.scratch) // The host tries too, and reports.
}

func (sb *sandbox) watch() {}

func (sb *sandbox) upperLayer(string) *os.Root { return nil }

func isOpaque(*os.Root, string) bool { return false }

func inodeStamp(fs.FileInfo) (number uint64, changed int64) { return 0, 0 }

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

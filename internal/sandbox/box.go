package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox/headroom"
	"github.com/sandpit/sandpit/internal/wire"
)

// replyTimeout bounds each wait on a guest that should answer at once, so that one that hangs is an error.
const replyTimeout = 30 * time.Second

// ErrClosed is the error of a Box after Close.
var ErrClosed = errors.New("the sandbox is closed")

// ErrOutOfMemory ends the Stream of a guest that was killed, with all its processes, for their memory.
var ErrOutOfMemory = errors.New("it ran out of memory")

// ErrHostOutOfMemory is a program that the kernel killed although it kept to its limits.
var ErrHostOutOfMemory = errors.New("the host ran out of memory and killed the program, which was within its limit; " +
	"try again, or lower --concurrency or --memory")

// A Box is a running sandbox. Its methods may be called from any goroutine.
type Box struct {
	Dirs   Dirs
	Copies Copies
	// MaxStack is the largest Command.Stack that the system gives.
	MaxStack int64
	// SeesRunningCPU is false on a system where only a process that has exited counts towards Usage.CPU.
	// Nothing is polled there, so the Spec's limits are not kept.
	SeesRunningCPU bool
	// Brief is that of its Spec.
	Brief bool

	guest    Guest
	conn     *wire.Conn
	env      []string
	proxy    func(io.ReadWriteCloser)
	services Services
	tunnels  chan struct{}
	putting  sync.Mutex
	release  func() error
	done     chan struct{}
	member   *headroom.Member
	// allowed is the memory limit of the latest Begin.
	allowed atomic.Int64

	mu       sync.Mutex
	lastID   uint32
	requests map[uint32]*request
	// served takes the connections to the port of Serve.
	served func(io.ReadWriteCloser)
	// background is the writer of SetBackground.
	background io.Writer
	fault      error
	// shortage is that of TakeShortage.
	shortage error
	err      error
}

// Attach has a guest confine itself and returns its sandbox. On failure it releases the guest.
func Attach(ctx context.Context, guest Guest, spec Spec) (*Box, error) {
	b := &Box{
		Dirs: guest.Dirs, Copies: guest.Copies, Brief: spec.Brief,
		proxy: spec.Proxy, services: spec.Services,
		tunnels: make(chan struct{}, 4*wire.MaxTunnels), release: sync.OnceValue(guest.Release),
		done: make(chan struct{}), requests: map[uint32]*request{},
	}
	guest.Plan.Folders, guest.Plan.Proxy = b.Dirs.folders(), spec.Proxy != nil
	guest.Plan.Services, guest.Plan.SharedLoopback = spec.Services != nil, spec.HostNetwork
	guest.Plan.Outputs = b.Dirs.Outputs
	for _, c := range b.Copies {
		c.folder = len(guest.Plan.Folders)
		guest.Plan.Folders = append(guest.Plan.Folders, c.Dir)
		guest.Plan.Copies++
	}
	everyPort := false
	for _, to := range spec.Forwards {
		forward := confine.Forward{IP: to.Addr().AsSlice(), Name: to.String(), Port: int(to.Port())}
		guest.Plan.Forwards = append(guest.Plan.Forwards, forward)
		everyPort = everyPort || to.Port() == 0
	}
	b.guest = guest
	stream, err := b.joinHeadroom(spec)
	b.conn = wire.NewConn(stream, guest.Stream)
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	go b.listen()
	answer, err := b.ask(ctx, wire.Setup, guest.Plan, nil)
	if err == nil && len(b.Copies) > 0 {
		err = b.fillCopies(ctx)
	}
	if err == nil && b.services != nil && answer.ServicePort == 0 {
		answer.ServicePort, err = b.listenForServices()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.MaxStack, b.SeesRunningCPU = answer.MaxStack, answer.SeesRunningCPU
	b.env = baseEnv(b.Dirs, guest.Env, answer.ProxyPort, everyPort)
	b.env = append(b.env, b.Copies.env()...)
	if b.services != nil {
		b.env = append(b.env, b.services.Env(answer.ServicePort)...)
	}
	if guest.Plan.Seccomp != nil || guest.Plan.Exposure != nil {
		b.env = append(b.env, noLeakCheck)
	}
	return b, nil
}

// ForkServerHandle is for the backend that started a fork server's sandbox.
func (b *Box) ForkServerHandle() any { return b.guest.ForkServerHandle }

// Begin sets the memory limit, in bytes, and starts to measure afresh.
func (b *Box) Begin(memory int64) error {
	b.allowed.Store(memory)
	b.member.Begin(memory)
	if b.guest.Meter != nil {
		if err := b.guest.Meter.Begin(memory); err != nil {
			return err
		}
	}
	return b.sent(b.conn.Queue(wire.Begin, 0, strconv.AppendInt(nil, memory, 10)))
}

// Flush has the guest do now what it would otherwise hear of with the next request, such as a Put.
func (b *Box) Flush() error { return b.sent(b.conn.Flush()) }

// SetBackground has w receive the output that no other writer does: that of a process without
// one, and of whatever a lingering process left running. Both streams come in order of arrival.
func (b *Box) SetBackground(w io.Writer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.background = w
}

// Sync waits until all that processes have written so far has been delivered,
// and reports the files changed and the resources used.
func (b *Box) Sync(ctx context.Context) (Exit, error) {
	answer, err := b.ask(ctx, wire.Sync, nil, nil)
	if err != nil {
		return Exit{}, err
	}
	exit, err := b.exit(answer)
	return exit, cmp.Or(b.takeFault(), err)
}

// Close ends every process and waits for the kernel's teardown.
func (b *Box) Close() error {
	b.fail(ErrClosed)
	return b.release()
}

// Done is closed when the sandbox has ended, by Close or because its guest died. It must still be closed.
func (b *Box) Done() <-chan struct{} { return b.done }

// Err says why the sandbox ended, or is nil while it lives.
func (b *Box) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// fail ends the sandbox. The first cause stands.
func (b *Box) fail(cause error) {
	b.mu.Lock()
	if b.err != nil {
		b.mu.Unlock()
		return
	}
	requests := b.requests
	b.err, b.requests = cause, nil
	b.mu.Unlock()
	b.member.Leave()
	b.guest.Stream.Close()
	b.conn.EndStreams()
	close(b.done)
	for _, r := range requests {
		r.finish(wire.Answer{}, cause)
	}
}

// sent turns the error of a write into the reason that the sandbox ended.
func (b *Box) sent(err error) error {
	if err == nil || errors.Is(err, wire.ErrTooLarge) {
		return err
	}
	b.fail(fmt.Errorf("the sandbox died: %w", err))
	return b.Err()
}

func (b *Box) listen() {
	for {
		frame, err := b.conn.Receive()
		if err == nil {
			err = b.handle(frame)
		}
		if err != nil {
			b.fail(fmt.Errorf("the sandbox died: %w", err))
			return
		}
	}
}

// handle takes one frame. It trusts nothing in it.
func (b *Box) handle(frame wire.Frame) error {
	b.mu.Lock()
	r, background := b.requests[frame.ID], b.background
	switch frame.Kind {
	case wire.Reply:
		delete(b.requests, frame.ID)
	case wire.Fault:
		b.fault = &PutError{fmt.Sprintf("%.2000s", frame.Payload)}
		if full := b.HostDiskFull(b.fault.Error(), math.MaxInt64); full != nil {
			b.fault = full
		}
	}
	b.mu.Unlock()
	switch {
	case frame.Kind == wire.Fault:
	case frame.Kind == wire.Background:
		if background != nil {
			_, _ = background.Write(frame.Payload) // A writer that fails must not stall the program.
		}
	case frame.Kind == wire.Tunnel:
		return b.tunnel(frame)
	case r != nil && (frame.Kind == wire.Stdout || frame.Kind == wire.Stderr):
		r.output(frame, background)
	case r != nil && frame.Kind == wire.Starting && !r.heard.Swap(true):
		close(r.starting)
	case r != nil && frame.Kind == wire.Listing:
		var files []wire.File
		if err := wire.Decode(frame.Payload, &files); err != nil {
			return err
		}
		return r.listing.add(files)
	case r != nil && frame.Kind == wire.Reply:
		var answer wire.Answer
		err := wire.Decode(frame.Payload, &answer)
		if err == nil {
			err = r.listing.add(answer.Files)
		}
		answer.Files = r.listing.files
		r.finish(answer, err)
		return err
	default:
		return fmt.Errorf("its guest sent an unexpected frame of kind %d", frame.Kind)
	}
	return nil
}

func (b *Box) takeFault() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	fault := b.fault
	b.fault = nil
	return fault
}

func (b *Box) exit(answer wire.Answer) (Exit, error) {
	exit := Exit{Code: answer.Code, Signal: answer.Signal, Files: listed(answer.Files), Omitted: omitted(answer.Omitted)}
	exit.Tidying = max(0, answer.Tidying)
	exit.Usage = Usage{answer.CPU, answer.PeakMemory, answer.OutOfMemory, answer.OutOfProcesses, answer.OutOfDisk}
	if b.guest.Meter != nil {
		cpu, killedToFit := b.guest.Meter.Usage()
		exit.CPU, exit.OutOfMemory = cpu, exit.OutOfMemory || killedToFit
	}
	if answer.HostOutOfMemory && !exit.OutOfMemory {
		return exit, ErrHostOutOfMemory
	}
	return exit, nil
}

// Package guest is Sandpit's own process for a sandbox. It makes the sandbox as the
// host's plan says, and then puts files, starts programs and relays their streams
// until the host goes away. It is the sandbox's first process, unless it is reusable.
//
// It takes over in init, so any binary that imports it can be a guest. Its
// imports are few so that this comes before most other packages' init, which
// Go runs in the order of their paths: importing path/filepath or net delays it.
package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// A binary whose only argument is one of these is a guest.
const (
	// OnDescriptor speaks on descriptor 3, out of the way of anything that an earlier init prints.
	OnDescriptor = "--sandpit-guest=3"
	// OnStdio speaks on standard input and output, for containers and Windows.
	OnStdio = "--sandpit-guest=stdio"
	// reusable serves one sandbox after another, each asked for on descriptor 3.
	reusable = "--sandpit-guest=reusable"
)

// Env is the environment to start a guest with. On one processor Go's scheduler
// is an event loop, which spares each frame a wake-up between threads.
const Env = "GOMAXPROCS=1"

// Threads is how many a container's guest holds: its spares, and those of Go's runtime.
const Threads = spareThreads + 6

// spareThreads covers the goroutines that a busy host can hold up in system calls at once:
// the host's stream, a process's pipes, the reaper, the two guards and Go's poller.
const spareThreads = 10

func init() {
	if len(os.Args) != 2 || os.Args[1] != OnDescriptor && os.Args[1] != OnStdio && os.Args[1] != reusable {
		return
	}
	work := serveSandboxes
	if os.Args[1] != reusable {
		work = serveOwnSandbox
	}
	// This goroutine is tied to the main thread during init, which would make every switch slow.
	go func() {
		if err := work(); err != nil {
			fmt.Fprintln(os.Stderr, "sandpit guest:", err)
			exit(1)
		}
		exit(0)
	}()
	select {}
}

type guest struct {
	proxy   *proxy
	conn    *wire.Conn
	sandbox *sandbox
	files   *files
	// faulted says that a file could not be written, and that the host has not been waiting to hear of that.
	faulted bool

	// ending is held for reading while a process's end is reported, and for good once the sandbox is closed.
	ending sync.RWMutex

	mu        sync.Mutex
	processes map[uint32]*process
	// leftBehind is the output of lingering processes that have ended, which their descendants may still write.
	leftBehind []*pipeRelay
}

// unmetNeedError is the error for one of a plan's Needs.
type unmetNeedError struct{ message string }

func (e *unmetNeedError) Error() string { return e.message }

func serveOwnSandbox() error {
	g := newGuest(hostStream(os.Args[1] == OnStdio))
	err := g.serve(applyPlan)
	if g.sandbox != nil {
		g.sandbox.shutDown()
	}
	return err
}

func (sb *sandbox) shutDownOnSIGTERM() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() {
		<-stop
		sb.shutDown()
		exit(1)
	}()
}

func newGuest(r io.Reader, w io.Writer) *guest {
	return &guest{conn: wire.NewConn(r, w), processes: map[uint32]*process{}}
}

// serve has apply make the sandbox, and then does as the host asks until that has gone.
func (g *guest) serve(apply func(*confine.Plan) (*sandbox, error)) error {
	conn := g.conn
	setup, err := conn.Receive()
	if err != nil {
		return err
	}
	var plan confine.Plan
	if err := wire.Decode(setup.Payload, &plan); err != nil {
		return err
	}
	g.files = newFiles(&plan)
	var ready wire.Answer
	if g.sandbox, err = apply(&plan); err == nil {
		g.proxy = newProxy(conn, g.sandbox)
		ready.MaxStack, ready.SeesRunningCPU = maxStack(), seesRunningCPU
		if plan.Proxy {
			ready.ProxyPort, err = g.proxy.listenForProxy(plan.Forwards)
		}
		if plan.Services && err == nil {
			ready.ServicePort, err = g.proxy.listenForServices(plan.SharedLoopback)
		}
	}
	_, ready.Unmet = errors.AsType[*unmetNeedError](err)
	if g.reply(setup.ID, ready, err); err != nil {
		return nil
	}
	for {
		frame, err := conn.Receive()
		if err != nil {
			return nil // The host has gone, perhaps killed: the sandbox goes with it.
		}
		if err := g.handle(frame); err != nil {
			return err
		}
	}
}

func (g *guest) handle(frame wire.Frame) error {
	switch frame.Kind {
	case wire.Put:
		chunk, err := wire.ParseChunk(frame.Payload)
		if err != nil {
			return err
		}
		if err := g.files.put(int(frame.ID), chunk); err != nil {
			return g.report(chunk.Path, err)
		}
	case wire.NewInput:
		var target wire.Path
		if err := wire.Decode(frame.Payload, &target); err != nil {
			return err
		}
		return g.report("the standard input", g.files.newInput(target))
	case wire.Input:
		return g.report("the standard input", g.files.addInput(frame.Payload))
	case wire.Measure:
		g.reply(frame.ID, g.sandbox.processorTime(), nil)
	case wire.Begin:
		memory, err := strconv.ParseInt(string(frame.Payload), 10, 64)
		g.sandbox.begin(memory, g.files.inputSize())
		return err
	case wire.Start:
		var cmd wire.Command
		if err := wire.Decode(frame.Payload, &cmd); err != nil {
			return err
		}
		g.files.expose()
		if cmd.Announce && g.faulted {
			g.reply(frame.ID, wire.Answer{}, errors.New("its files are not all there"))
			break
		}
		if cmd.Announce {
			_ = g.conn.Queue(wire.Starting, frame.ID) // A broken stream ends serve.
			defer g.conn.Flush()
		}
		if err := g.start(frame.ID, cmd); err != nil {
			g.reply(frame.ID, wire.Answer{}, err)
		}
	case wire.Interrupt, wire.Kill:
		g.mu.Lock()
		defer g.mu.Unlock()
		if p := g.processes[frame.ID]; p != nil {
			g.sandbox.signal(p.pid, frame.Kind == wire.Kill)
		}
	case wire.Listen:
		port, err := g.proxy.listenForHost()
		g.reply(frame.ID, wire.Answer{ProxyPort: port}, err)
	case wire.Sync:
		asked := time.Now()
		g.faulted = false
		g.drainAll()
		answer := g.sandbox.usage()
		answer.Files, answer.Omitted = g.files.changes(sender{g.conn, wire.Listing, frame.ID})
		answer.Tidying = time.Since(asked)
		g.reply(frame.ID, answer, nil)
	case wire.Copied:
		g.files.stampCopies(g.sandbox.upperLayer)
		g.reply(frame.ID, wire.Answer{}, nil)
	case wire.List, wire.ListCopy, wire.Fetch:
		var target wire.Path
		if err := wire.Decode(frame.Payload, &target); err != nil {
			return err
		}
		if frame.Kind == wire.List {
			files, omitted := g.files.list(target, sender{g.conn, wire.Listing, frame.ID})
			g.reply(frame.ID, wire.Answer{Files: files, Omitted: omitted}, nil)
			break
		}
		if frame.Kind == wire.ListCopy {
			files, err := g.files.listCopy(target, sender{g.conn, wire.Listing, frame.ID})
			g.reply(frame.ID, wire.Answer{Files: files}, err)
			break
		}
		answer, err := g.files.fetch(target, sender{g.conn, wire.Stdout, frame.ID})
		g.reply(frame.ID, answer, err)
	default:
		return fmt.Errorf("unexpected frame of kind %d", frame.Kind)
	}
	return nil
}

func (g *guest) report(file string, failure error) error {
	if failure == nil {
		return nil
	}
	g.faulted = true
	return g.conn.Send(wire.Fault, 0, fmt.Appendf(nil, "writing %s: %v", file, failure))
}

func (g *guest) reply(id uint32, answer wire.Answer, err error) {
	if err != nil {
		answer.Error = err.Error()
	}
	_ = g.conn.Send(wire.Reply, id, wire.Encode(answer)) // A broken stream ends serve.
}

// sender writes frames of one kind and id.
type sender struct {
	conn *wire.Conn
	kind wire.Kind
	id   uint32
}

func (s sender) Write(p []byte) (int, error) { return len(p), s.conn.Send(s.kind, s.id, p) }

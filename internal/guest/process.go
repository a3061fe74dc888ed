package guest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/wire"
)

// A process's descriptors. The last three are its channel.
const (
	fdStdin = iota
	fdStdout
	fdStderr
	fdFromHost
	fdToHost
	fdFinished
	fdCount
)

// A buffer holds what passes through a pipe. A reusable guest would otherwise spend much of its time collecting them.
type buffer [32 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// An exitFunc is told how a process ended.
type exitFunc func(code, signal int)

type process struct {
	id               uint32
	pid              int
	linger, unlisted bool
	// pipes holds the guest's end of each of the process's descriptors. An input file has none.
	pipes   []*os.File
	streams []*wire.Stream
	output  []*pipeRelay
	channel *pipeRelay
	ended   sync.Once
}

func (g *guest) start(id uint32, cmd wire.Command) error {
	program, err := lookPath(cmd)
	if err != nil {
		return err
	}
	p := &process{id: id, linger: cmd.Linger, unlisted: cmd.Unlisted}
	var theirs []*os.File
	if cmd.InputFile {
		input, err := g.files.openInput()
		if err != nil {
			return fmt.Errorf("opening the standard input: %w", err)
		}
		p.pipes, theirs = []*os.File{nil}, []*os.File{input}
	}
	theirs, err = p.makePipes(theirs, cmd.Channel)
	defer closeAll(theirs)
	if err == nil && cmd.MergeOutput {
		theirs = slices.Clone(theirs)
		theirs[fdStderr] = theirs[fdStdout]
	}
	// The lock holds back an early end until the process is fully known.
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		p.pid, err = g.sandbox.spawn(program, cmd, theirs, func(code, signal int) { g.end(p, code, signal) })
	}
	if err != nil {
		closeAll(p.pipes)
		return fmt.Errorf("starting %s: %w", cmd.Args[0], err)
	}
	g.processes[id] = p
	if !cmd.InputFile {
		p.feed(g.conn.Open(id+wire.StdinOffset), fdStdin, func() {})
	}
	p.output = []*pipeRelay{
		newPipeRelay(p.pipes[fdStdout], sender{g.conn, wire.Stdout, id}, nil),
		newPipeRelay(p.pipes[fdStderr], sender{g.conn, wire.Stderr, id}, nil),
	}
	if !cmd.Channel {
		g.sandbox.watch()
		return nil
	}
	// A driver that waits in a pool is not polled until it is given work.
	channel := g.conn.Open(id + wire.ChannelOffset)
	p.feed(channel, fdFromHost, g.sandbox.watch)
	p.channel = newPipeRelay(p.pipes[fdToHost], forcedWriter{channel}, channel.AwaitRoom)
	go func() {
		var code [1]byte
		if n, _ := p.pipes[fdFinished].Read(code[:]); n == 1 {
			g.end(p, int(code[0]), 0)
		}
		p.pipes[fdFinished].Close()
	}()
	return nil
}

// makePipes adds the process's ends to the descriptors that it has.
func (p *process) makePipes(theirs []*os.File, channel bool) ([]*os.File, error) {
	count := fdFromHost
	if channel {
		count = fdCount
	}
	for fd := len(theirs); fd < count; fd++ {
		ours, its, err := pipe(fd == fdStdin || fd == fdFromHost)
		if err != nil {
			return theirs, err
		}
		p.pipes, theirs = append(p.pipes, ours), append(theirs, its)
	}
	return theirs, nil
}

// feed copies a stream to one of the process's descriptors, calling active before each piece.
func (p *process) feed(stream *wire.Stream, fd int, active func()) {
	p.streams = append(p.streams, stream)
	go func() {
		defer p.pipes[fd].Close()
		buffer := buffers.Get().(*buffer)
		defer buffers.Put(buffer)
		for {
			n, err := stream.Read(buffer[:])
			if err != nil {
				return
			}
			active()
			if _, err := p.pipes[fd].Write(buffer[:n]); err != nil {
				// The host's writes must not wait on a reader that has gone.
				_, _ = io.Copy(io.Discard, stream)
				return
			}
		}
	}()
}

// end reports a process's end, once: by its own word, or when it is reaped.
func (g *guest) end(p *process, code, signal int) {
	if !g.ending.TryRLock() {
		return
	}
	defer g.ending.RUnlock()
	p.ended.Do(func() {
		ended := time.Now()
		g.mu.Lock()
		delete(g.processes, p.id)
		g.mu.Unlock()
		answer := g.sandbox.usage()
		rest := io.Discard
		if p.linger {
			rest = sender{g.conn, wire.Background, 0}
		} else if p.channel == nil || !g.sandbox.killDriver(p.pid) {
			g.sandbox.killAll()
			g.sandbox.addReaped(&answer)
		}
		for _, relay := range p.output {
			relay.finish(rest)
		}
		if p.channel != nil {
			p.channel.finish(io.Discard)
		}
		if p.linger && drainsAtOnce {
			g.drainAll(p.output...)
		}
		for _, stream := range p.streams {
			stream.Abandon()
		}
		p.pipes[fdStdin].Close()
		answer.Code, answer.Signal = code, signal
		if !p.unlisted {
			answer.Files, answer.Omitted = g.files.changes(sender{g.conn, wire.Listing, p.id})
		}
		answer.Tidying = time.Since(ended)
		g.reply(p.id, answer, nil)
	})
}

// drainAll sends all the output that processes have written so far. From now on that includes the pipes left behind.
func (g *guest) drainAll(leftBehind ...*pipeRelay) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.processes {
		for _, relay := range p.output {
			relay.drain()
		}
	}
	g.leftBehind = slices.DeleteFunc(append(g.leftBehind, leftBehind...), func(relay *pipeRelay) bool { return !relay.drain() })
}

// lookPath finds a command's program on the command's own PATH.
func lookPath(cmd wire.Command) (string, error) {
	name := cmd.Args[0]
	if strings.ContainsAny(name, `/\`) {
		return name, nil
	}
	for _, entry := range cmd.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			for dir := range strings.SplitSeq(value, string(os.PathListSeparator)) {
				if program := dir + string(os.PathSeparator) + name; dir != "" && isProgram(program) {
					return program, nil
				}
			}
		}
	}
	return "", fmt.Errorf("%s is not on the sandbox's PATH", name)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// forcedWriter writes to a stream whose room the caller has waited for.
type forcedWriter struct{ stream *wire.Stream }

func (f forcedWriter) Write(p []byte) (int, error) { return len(p), f.stream.Force(p) }

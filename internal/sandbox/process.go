package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sandpit/sandpit/internal/wire"
)

// Process is a started Command.
type Process struct {
	// Stdin must be closed for the process to see the end of its input. A write
	// waits for the process to read, and fails once it has ended. It is of no use with Command.InputFile.
	Stdin io.WriteCloser
	// Channel is set with Command.Channel. What the process wrote can still be read after its end.
	Channel io.ReadWriter

	box     *Box
	request *request
}

// StartError is a process that could not be started.
type StartError struct{ Message string }

func (e *StartError) Error() string { return e.Message }

// Start starts a process without waiting to hear of it: a failure is Wait's *StartError.
func (b *Box) Start(cmd Command) (*Process, error) {
	if len(cmd.Args) == 0 {
		return nil, &StartError{"the command is empty"}
	}
	r, err := b.open(cmd.Stdout, cmd.Stderr, wire.StdinOffset, wire.ChannelOffset)
	if err != nil {
		return nil, err
	}
	if cmd.Dir == "" {
		cmd.Dir = b.Dirs.Workspace
	}
	err = b.sent(b.conn.Send(wire.Start, r.id, wire.Encode(wire.Command{
		Args: cmd.Args, Env: lastWins(slices.Concat(b.env, cmd.Env)), Dir: cmd.Dir,
		Channel: cmd.Channel, Linger: cmd.Linger, Fork: cmd.Fork, InputFile: cmd.InputFile, Stack: cmd.Stack,
		Announce: cmd.Announce, Unlisted: cmd.Unlisted, MergeOutput: cmd.MergeOutput,
	})))
	if errors.Is(err, wire.ErrTooLarge) {
		return nil, &StartError{"the argument list is too long"}
	} else if err != nil {
		return nil, err
	}
	p := &Process{Stdin: input{r.streams[0]}, box: b, request: r}
	if cmd.Channel {
		p.Channel = r.streams[1]
	}
	return p, nil
}

// Run runs a process with empty input to its end. When ctx ends first, it kills the process.
func (b *Box) Run(ctx context.Context, cmd Command) (Exit, error) {
	p, err := b.Start(cmd)
	if err != nil {
		return Exit{}, err
	}
	p.Stdin.Close()
	exit, err := p.Wait(ctx)
	if ctx.Err() == nil || err == nil {
		return exit, err
	}
	p.Kill()
	defer b.startReplyTimer().Stop()
	exit, _ = p.Wait(context.Background())
	return exit, err
}

// Heard waits until the guest is known to have set about starting the process, or is false if it never will be.
func (p *Process) Heard() bool {
	select {
	case <-p.request.starting:
	case <-p.Done():
	}
	return p.request.heard.Load()
}

// Redirect sends later output elsewhere. Once it returns, the earlier writers are out of use.
func (p *Process) Redirect(stdout, stderr io.Writer) { p.request.redirect(stdout, stderr) }

// Interrupt sends SIGINT to the process's group.
func (p *Process) Interrupt() { _ = p.box.sent(p.box.conn.Send(wire.Interrupt, p.request.id)) }

// Kill ends the process's group. Unless it lingers, the rest of the tree follows.
func (p *Process) Kill() { _ = p.box.sent(p.box.conn.Send(wire.Kill, p.request.id)) }

// Done is closed when the process has ended and its output has been delivered, or its sandbox has ended.
func (p *Process) Done() <-chan struct{} { return p.request.done }

// Alive reports whether the process has not yet been seen to end.
func (p *Process) Alive() bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// Wait waits for Done. The end of ctx kills nothing.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	err := p.request.wait(ctx)
	if p.Alive() {
		return Exit{}, err
	}
	answer := p.request.answer
	if !answer.OutOfMemory {
		err = cmp.Or(p.box.shortageOf(p.request), err)
	}
	switch pastLimit := errors.Is(err, ErrOutOfMemory); {
	case pastLimit && p.request.err != nil:
		return Exit{Code: 128 + 9, Signal: 9, Usage: Usage{OutOfMemory: true}}, nil
	case pastLimit:
		answer.OutOfMemory = true
	case err != nil:
		return Exit{}, err
	}
	if fault := p.box.takeFault(); fault != nil {
		return Exit{}, fault
	}
	if answer.Error != "" {
		return Exit{}, &StartError{fmt.Sprintf("%.2000s", answer.Error)}
	}
	return p.box.exit(answer)
}

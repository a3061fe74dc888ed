package lang

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// startTimeout bounds an interpreter's start on a machine under any load.
const startTimeout = time.Minute

// A Process is a driver that has said it is ready.
type Process struct {
	*sandbox.Process
	// Start is set by a caller that must remember it.
	Start Start

	abilities Abilities
	in        *bufio.Reader
}

// Open starts a launch of d, whose name is for errors, and waits until it is
// ready. When ctx ends first, it kills the driver.
func Open(ctx context.Context, box *sandbox.Box, name string, d Driver, launch Launch) (*Process, error) {
	if err := box.Put(box.Dirs.Private, launch.Files); err != nil {
		return nil, err
	}
	if launch.Command.InputFile {
		if err := box.NewInput(); err != nil {
			return nil, err
		}
	}
	complaint, stdout, stderr := sandbox.Excerpt{Head: 1024}, launch.Command.Stdout, launch.Command.Stderr
	launch.Command.Channel, launch.Command.Stderr = true, io.MultiWriter(&complaint, cmp.Or(stderr, io.Discard))
	process, err := box.Start(launch.Command)
	if err != nil {
		return nil, err
	}
	p := &Process{Process: process, abilities: d.Abilities(), in: bufio.NewReader(process.Channel)}
	if launch.Command.Linger {
		p.Stdin.Close()
	}
	err = p.awaitReady(ctx, box)
	if p.Redirect(stdout, stderr); err == nil {
		return p, nil
	}
	said := strings.TrimRight(": "+complaint.String(), ": \n")
	if ended, ok := errors.AsType[*EndedError](err); ok {
		ended.said, said = said, ""
	}
	return nil, fmt.Errorf("%s did not start: %w%s", name, err, said)
}

// EndedError is an interpreter that ended before its driver was ready.
type EndedError struct {
	code int
	said string
}

func (e *EndedError) Error() string { return fmt.Sprintf("it ended with code %d%s", e.code, e.said) }

// ErrOutOfMemory is a driver that did not fit in the memory limit.
var ErrOutOfMemory = errors.New("it passed the memory limit")

func (p *Process) awaitReady(ctx context.Context, box *sandbox.Box) error {
	defer time.AfterFunc(startTimeout, func() { box.Close() }).Stop()
	defer context.AfterFunc(ctx, p.Kill)()
	if m, err := Receive(p.in, 1024); err == nil && m.Kind == KindReady {
		return nil
	}
	p.Kill()
	exit, err := p.Wait(ctx)
	switch {
	case err != nil:
		return err
	case exit.OutOfMemory:
		return ErrOutOfMemory
	}
	return &EndedError{code: exit.Code}
}

// Interrupt asks a session's driver to abandon its cell.
func (p *Process) Interrupt() {
	p.Process.Interrupt()
	if p.abilities.InterruptMessage {
		_ = Message{Kind: KindInterrupt}.Send(p.Channel) // a driver that has ended needs no asking
	}
}

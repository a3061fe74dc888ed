package driver

import (
	"bufio"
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
	name string
	in   *bufio.Reader
}

// Open starts the named driver in box and waits until it is ready. When ctx
// ends first, it kills the driver.
func Open(ctx context.Context, box *sandbox.Box, name string, launch Launch) (*Process, error) {
	if err := box.Put(box.Dirs.Private, launch.Files); err != nil {
		return nil, err
	}
	var complaint excerpt
	launch.Command.Channel, launch.Command.Stderr = true, &complaint
	process, err := box.Start(launch.Command)
	if err != nil {
		return nil, err
	}
	p := &Process{Process: process, name: name, in: bufio.NewReader(process.Channel)}
	if launch.Command.Linger {
		p.Stdin.Close()
	}
	if err := p.awaitReady(ctx, box); err != nil {
		p.Redirect(nil, nil)
		return nil, fmt.Errorf("%s did not start: %w%s", name, err, strings.TrimRight(": "+string(complaint), ": \n"))
	}
	p.Redirect(nil, nil)
	return p, nil
}

// ErrOutOfMemory is a driver that did not fit in the memory limit.
var ErrOutOfMemory = errors.New("it passed the memory limit")

func (p *Process) awaitReady(ctx context.Context, box *sandbox.Box) error {
	defer time.AfterFunc(startTimeout, func() { box.Close() }).Stop()
	defer context.AfterFunc(ctx, p.Kill)()
	if m, err := Receive(p.in, 1024); err == nil && m.Kind == Ready {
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
	return fmt.Errorf("it ended with code %d", exit.Code)
}

// excerpt keeps the start of what is written to it.
type excerpt []byte

func (e *excerpt) Write(p []byte) (int, error) {
	*e = append(*e, p[:min(len(p), 1024-len(*e))]...)
	return len(p), nil
}

// Alive reports whether the driver has not yet been seen to end.
func (p *Process) Alive() bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// Interrupt asks a session's driver to abandon its cell.
func (p *Process) Interrupt() {
	p.Process.Interrupt()
	if IsJavaScript(p.name) {
		_ = Message{Kind: Interrupt}.Send(p.Channel) // a driver that has ended needs no asking
	}
}

// A Call is one program for a driver to run.
type Call struct {
	// Fields are those of the run message.
	Fields  map[string]string
	Session bool
	// Limit bounds a result, and the log as a whole.
	Limit int
	// Packages answers the driver's imports by putting packages in its virtual environment.
	Packages func(modules []string, script string) error
	// Started is called when the program is about to run.
	Started func()
	// Log may be nil.
	Log func(entry string)
}

// A Report is what a driver said of a Call. The program may have forged it.
type Report struct {
	// Done says that a session's driver finished the cell, with Code, and awaits the next.
	Done bool
	Code int
	// Result is empty when there is none, and is not yet known to be JSON.
	Result         string
	ResultTooLarge bool
	Failure        string
	Syntax         bool
	// Garbled says that the channel held something other than messages.
	Garbled bool
}

// Call runs one program, until the driver is done with it or ends. Its only
// error is that of c.Packages, and then none of the program ran.
func (p *Process) Call(c Call) (report Report, refused error) {
	// A write fails only when the driver has ended, which the read then shows.
	_ = Message{Run, c.Fields}.Send(p.Channel)
	started, asked, logRoom := false, false, c.Limit
	for {
		m, err := Receive(p.in, c.Limit)
		switch {
		case errors.Is(err, ErrTooLarge):
			report.ResultTooLarge = report.ResultTooLarge || m.Kind == Result
		case errors.Is(err, errGarbled), errors.Is(err, bufio.ErrBufferFull):
			report.Garbled = true
			if c.Session {
				// Nothing that it says can be found in the stream again.
				p.Kill()
			}
			_, _ = io.Copy(io.Discard, p.in)
			return report, refused
		case err != nil:
			return report, refused
		case m.Kind == Imports && !started && !asked:
			asked = true
			answer := map[string]string{}
			if refused = c.Packages(m.List("modules"), m.Fields["script"]); refused != nil {
				if !c.Session {
					return report, refused
				}
				answer["abort"] = "1"
			}
			_ = Message{Packages, answer}.Send(p.Channel)
		case m.Kind == Start && !started && refused == nil:
			started = true
			c.Started()
		case m.Kind == Log && c.Log != nil:
			// Each entry costs its keeper something, even an empty one.
			if logRoom -= len(m.Fields["text"]) + 32; logRoom >= 0 {
				c.Log(strings.ToValidUTF8(m.Fields["text"], "\uFFFD"))
			}
		case m.Kind == Result:
			report.Result = m.Fields["json"]
		case m.Kind == Failure:
			text := m.Fields["text"]
			report.Failure, report.Syntax = strings.Clone(text[:min(len(text), 8<<10)]), m.Fields["syntax"] != ""
		case m.Kind == Done && c.Session:
			report.Done = true
			_, _ = fmt.Sscan(m.Fields["code"], &report.Code) // absent means 0
			report.Code &= 0xff
			return report, refused
		}
	}
}

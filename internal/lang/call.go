package lang

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Request is one program for a driver to run. Its files are already in the working folder.
type Request struct {
	Program *toolchain.Program
	Args    []string
	// Params is JSON, or nil.
	Params []byte
	// Entry names the function that Params or Call goes to. Call is its arguments as a JSON array, or nil.
	Entry string
	Call  []byte
	// Graded says that the run is a test case.
	Graded bool
	// Mounts are the operator's, as the sandbox names them.
	Mounts []string
	// Outputs are the folders whose files are returned, besides the working folder.
	Outputs []string
	// Env holds NAME=VALUE entries to set.
	Env []string
	// Echo makes a final bare expression the result.
	Echo bool
	// AskForPackages has a driver that reports imports ask even if the program has none.
	AskForPackages bool
	Session        bool
	// StdinFile is the path of a cell's input.
	StdinFile string
	// Stdin is the input where it is known ahead. A driver is shown its start, which may tell what the program needs.
	Stdin string
	// Timeout is the call's time limit, which a cell's wait for its background work must stay within.
	Timeout time.Duration
	Dialect string
	// Fields are those of the program's Analysis.
	Fields map[string]string

	// Limit bounds the result, and the log as a whole.
	Limit int
	// Log receives each entry that the dialect reports. It may be nil.
	Log func(entry string)
}

func (r *Request) message() Message {
	var sources []string
	for _, file := range r.Program.Files[1:] {
		if file.Path != r.Program.Tests {
			sources = append(sources, file.Path)
		}
	}
	fields := map[string]string{
		"main": r.Program.Main, "sources": List(sources), "args": List(r.Args), "params": text.ViewString(r.Params),
		"mounts": List(r.Mounts), "env": List(r.Env), "stdin": r.StdinFile, "dialect": r.Dialect,
		"echo": flag(r.Echo), "ask": flag(r.AskForPackages), "session": flag(r.Session),
		"outputs": List(r.Outputs), "stdin_sample": r.Stdin[:min(len(r.Stdin), 4<<10)],
		"entry": r.Entry, "call": text.ViewString(r.Call), "tests": r.Program.Tests, "graded": flag(r.Graded),
	}
	if r.Session {
		fields["timeout_ms"] = strconv.FormatInt(r.Timeout.Milliseconds(), 10)
	}
	maps.Copy(fields, r.Fields)
	return Message{KindRun, fields}
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// An Event is a point in a Call at which the host has something to do. They come in this order, each at most once.
type Event int

const (
	// NeedsPackages means that the driver waits for Answer. None of the program has run.
	NeedsPackages Event = iota + 1
	// Started means that the program is about to run.
	Started
	// Finished means that the driver is done with the program, or has ended.
	Finished
)

// A Call is a Request that a driver has been sent.
type Call struct {
	// Modules, Dependencies, Optional and Script are set by NeedsPackages, from the fields of KindImports.
	Modules, Dependencies, Optional []string
	Script                          string
	// Report is complete at Finished.
	Report Report

	driver  *Process
	request Request
	logRoom int
	// passed is the last event that can no longer come.
	passed Event
}

// A Report is what a driver said of a program, which may have forged it.
type Report struct {
	// Done says that a session's driver finished the cell, with Code, and awaits the next.
	Done bool
	Code int
	// Busy says that work which the cell started outlasted the cell's wait for it.
	Busy bool
	// Result is empty when there is none, and is not yet known to be JSON.
	Result         string
	ResultTooLarge bool
	Failure        string
	Syntax         bool
	// Garbled says that the channel held something other than messages.
	Garbled bool
}

// Send offers the driver a program.
func (p *Process) Send(request Request) *Call {
	// A write fails only when the driver has ended, which Next then shows.
	_ = request.message().Send(p.Channel)
	return &Call{driver: p, request: request, logRoom: request.Limit}
}

// Answer tells a driver that its packages are in place and which variables to set, or else that it must run nothing.
func (c *Call) Answer(inPlace bool, env []string) {
	if !inPlace {
		c.passed = Started
	}
	_ = Message{KindPackages, map[string]string{"abort": flag(!inPlace), "env": List(env)}}.Send(c.driver.Channel)
}

// Next reads the driver's messages up to the next event.
func (c *Call) Next() Event {
	for {
		m, err := Receive(c.driver.in, c.request.Limit)
		switch {
		case errors.Is(err, ErrTooLarge):
			c.Report.ResultTooLarge = c.Report.ResultTooLarge || m.Kind == KindResult
		case errors.Is(err, errGarbled), errors.Is(err, bufio.ErrBufferFull):
			c.Report.Garbled = true
			if c.request.Session {
				// Nothing that it says can be found in the stream again.
				c.driver.Kill()
			}
			_, _ = io.Copy(io.Discard, c.driver.in)
			return Finished
		case err != nil:
			return Finished
		case m.Kind == KindImports && c.passed < NeedsPackages:
			c.Modules, c.Script, c.passed = m.List("modules"), m.Fields["script"], NeedsPackages
			c.Dependencies, c.Optional = m.List("dependencies"), m.List("optional")
			return NeedsPackages
		case m.Kind == KindStart && c.passed < Started:
			c.passed = Started
			return Started
		case m.Kind == KindDone && c.request.Session:
			c.Report.Done, c.Report.Busy = true, m.Fields["busy"] != ""
			_, _ = fmt.Sscan(m.Fields["code"], &c.Report.Code) // absent means 0
			c.Report.Code &= 0xff
			return Finished
		default:
			c.record(m)
		}
	}
}

func (c *Call) record(m Message) {
	const entryCost, longestFailure = 32, 8 << 10
	switch text := m.Fields["text"]; m.Kind {
	case KindLog:
		// Each entry costs its keeper something, even an empty one.
		if c.logRoom -= len(text) + entryCost; c.logRoom >= 0 && c.request.Log != nil {
			c.request.Log(strings.ToValidUTF8(text, "\uFFFD"))
		}
	case KindResult:
		c.Report.Result = m.Fields["json"]
	case KindFailure:
		c.Report.Failure = strings.Clone(text[:min(len(text), longestFailure)])
		c.Report.Syntax = m.Fields["syntax"] != ""
	}
}

package engine

import (
	"io"

	"github.com/sandpit/sandpit/internal/sandbox"
)

func (r *Run) hasInput() bool { return r.trial.Input != nil || r.trial.Stdin.Size() > 0 }

// pipesInput says that the program reads a pipe. Otherwise it reads the sandbox's input file, which
// takes its room from the program's own files. A session's driver has only a file for each cell.
func (r *Run) pipesInput() bool {
	if r.session != nil && r.prepared.abilities().Sessions {
		return false
	}
	return r.trial.Input != nil || r.trial.Stdin.Size() > (r.job.Policy.Limits.Disk-r.job.uploadedSize())/2
}

// readStreamedInput gives a cell whole input, where its driver cannot take a stream.
func (r *Run) readStreamedInput() error {
	if r.trial.Input == nil || r.pipesInput() {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r.trial.Input, MaxRequestBytes+1))
	if err != nil {
		return Refuse(ErrInvalid, "reading the input: %v", err)
	}
	if len(data) > MaxRequestBytes {
		return RequestTooLarge()
	}
	r.trial.Input, r.trial.Stdin = nil, sandbox.TextContent(string(data))
	return nil
}

// putInput fills the input file. A single run's driver has had it open, empty, since it started.
func (r *Run) putInput() error {
	box := r.lease.box
	if r.pipesInput() {
		return nil
	}
	if r.session != nil || r.lease.driver == nil {
		if err := box.NewInput(); err != nil {
			return err
		}
	}
	return box.AddInput(r.trial.Stdin)
}

// pipeInput starts to feed a program that reads a pipe. Input that the host cannot read ends the attempt.
func (r *Run) pipeInput(g *guard, process *sandbox.Process) {
	switch trial := r.trial; {
	case !r.pipesInput():
	case trial.Input != nil:
		go func() {
			_, _ = io.Copy(process.Stdin, trial.Input) // The program need not read all of it.
			process.Stdin.Close()
		}()
	default:
		go func() {
			if err := process.Feed(trial.Stdin); err != nil {
				g.Fire(err)
			}
		}()
	}
}

package toolchain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/step"
)

// Python is what a virtual environment must know of its interpreter. The paths are those inside a sandbox.
type Python struct {
	// Executable is empty where no Python works.
	Executable, Version string
	// Library names the interpreter's folder in lib, as "python3.13". Others are those of the system's other Pythons.
	Library string
	Others  []string
	// Pip is pip's package folder or its wheel. It may be empty.
	Pip string
	// Sites are the folders of the interpreter's own packages.
	Sites []string

	// Stamps show a pip that was added or removed.
	Stamps stamps
}

// Python describes the Python that rt's programs can start. It asks that
// interpreter once, in a sandbox that cannot see the hidden paths.
func (f *Finder) Python(ctx context.Context, rt *Runtime, hidden []string) (*Python, error) {
	if rt.Python == "" {
		return &Python{}, nil
	}
	if known := f.knownPython(rt); known != nil {
		return known, nil
	}
	if err := f.pythonTurn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.pythonTurn.Release(1)
	if known := f.knownPython(rt); known != nil {
		return known, nil
	}
	python, name, key := new(Python), rt.Language.ID+"-python", hash(rt.PythonID, scriptNamed(describePython))
	if !f.loadSaved(name, key, python) || !python.Stamps.unchanged() {
		var err error
		python, err = askPython(ctx, rt, hidden)
		switch {
		case errors.Is(err, errBrokenPython) && !rt.Language.isPython():
			// That must not stop the programs of another language.
			python = &Python{}
		case err != nil:
			return nil, err
		case python.Stamps.settled():
			f.save(name, key, python)
		}
	}
	f.pythons.Store(rt.PythonID, python)
	return python, nil
}

func (f *Finder) knownPython(rt *Runtime) *Python {
	known, _ := f.pythons.Load(rt.PythonID)
	python, ok := known.(*Python)
	if !ok || !python.Stamps.unchanged() || python.Executable == "" && rt.Language.isPython() {
		return nil
	}
	return python
}

const describePython = "{script:describe.py}"

// questionLimits are those of a step in which a tool does something small.
var questionLimits = sandbox.Limits{Memory: 1 << 30, Disk: 16 << 20, Processes: 64}

var errBrokenPython = errors.New("python did not start")

func askPython(ctx context.Context, rt *Runtime, hidden []string) (*Python, error) {
	limited, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	box, err := step.Start(limited, rt.Step(step.Spec{Hidden: hidden, Limits: questionLimits}))
	if err != nil {
		return nil, err
	}
	defer box.Close()
	var stdout, stderr bytes.Buffer
	args := []string{rt.Python, "-B", "-c", scriptNamed(describePython)}
	exit, err := box.Run(limited, sandbox.Command{Args: args, Env: rt.Env, Stdout: &stdout, Stderr: &stderr})
	python := new(Python)
	switch {
	case errors.As(err, new(*sandbox.StartError)) && strings.HasSuffix(err.Error(), "PATH"):
		// An image need not have Python.
		return python, nil
	case err != nil:
		return nil, err
	case exit.Signal != 0:
		return nil, fmt.Errorf("python was killed by signal %d as it started", exit.Signal)
	}
	// A .pth file may have printed something first.
	answer := stdout.Bytes()[bytes.LastIndexByte(stdout.Bytes(), 0)+1:]
	if exit.Code != 0 || json.Unmarshal(answer, python) != nil {
		return nil, fmt.Errorf("%w: it ended with code %d: %.1000s",
			errBrokenPython, exit.Code, strings.TrimSpace(stderr.String()))
	}
	if rt.Image == "" {
		for _, dir := range python.Sites {
			python.Stamps = append(python.Stamps, stampOf(dir))
		}
	}
	return python, nil
}

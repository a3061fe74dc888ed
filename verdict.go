package sandpit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/build"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/hint"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/script"
	"github.com/sandpit/sandpit/internal/tier"
)

// Exit codes that are Sandpit's and not the program's.
const (
	exitTimeout = 124
	exitSandpit = 125
	exitMemory  = 137
)

// evidenceSize is how much of the end of each stream is searched for a hint.
const evidenceSize = 8 << 10

const unconfinedNote = "this ran without a sandbox (isolation none): it could reach the host's files and network"

// A verdict is how a call ended.
type verdict struct {
	status  Status
	code    int
	message string
	// retry says that the host had a hand in it.
	retry bool
	// diagnostics go in stderr.
	diagnostics string
	// err is what the call returns: nil unless the status is refused or internal_error.
	err error
}

// blame says whose fault it is that a program did not run to its end.
func blame(err error) verdict {
	if e, ok := errors.AsType[*build.Error](err); ok {
		if e.TimedOut {
			return verdict{status: StatusCompileError, code: exitTimeout, message: hint.Line(e.Error()), diagnostics: e.Output}
		}
		return verdict{status: StatusCompileError, code: cmp.Or(e.ExitCode, 1), message: didNotCompile(e.Output), diagnostics: e.Output}
	}
	if e, ok := errors.AsType[*script.SyntaxError](err); ok {
		return verdict{status: StatusCompileError, code: 1, message: didNotCompile(e.Output), diagnostics: e.Output}
	}
	if e, ok := errors.AsType[*deps.Error](err); ok {
		v := verdict{status: StatusInstallError, code: 1, message: oneLine(e.Message), diagnostics: e.Output}
		if e.Retry {
			v.code, v.retry = exitSandpit, true
		}
		return v
	}
	v := verdict{status: StatusRefused, code: exitSandpit}
	switch {
	case errors.As(err, new(*refusal)):
		v.err = err
	case errors.Is(err, deps.ErrSpec):
		v.err = refuse(ErrInvalid, "%v", err)
	case errors.As(err, new(*sandbox.PolicyError)):
		v.err = refuse(ErrUnavailable, "%v", err)
	case errors.As(err, new(*sandbox.PutError)):
		v.err = refuse(ErrTooLarge, "the program's files could not be put in the sandbox (%v); --disk sets its space", err)
	case errors.Is(err, driver.ErrOutOfMemory):
		return verdict{status: StatusMemoryLimit, code: exitMemory, message: "the memory limit is less than the interpreter needs; raise `memory_mb` or --memory"}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return verdict{status: StatusInternalError, code: exitSandpit, message: "the call was cancelled", retry: true, err: err}
	default:
		v.status, v.err = StatusInternalError, err
	}
	v.message = oneLine(v.err.Error())
	v.retry = v.status == StatusInternalError || errors.Is(v.err, ErrUnavailable) || errors.Is(v.err, ErrBusy)
	return v
}

func didNotCompile(diagnostics string) string {
	cause := strings.TrimSuffix("the code did not compile: "+hint.Telling(diagnostics), ": ")
	if fix := hint.Uncompiled(diagnostics); fix != "" {
		return cause + "; " + fix
	}
	return cause
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// judge decides on a program that ran. Time and memory are decided by what the
// host saw, since the program can tamper with its driver.
func (r *Runner) judge(x *execution, denied []string) verdict {
	v := verdict{status: StatusError, code: x.exit.Code}
	switch badResult := x.keepResult(); {
	case x.exit.OutOfMemory:
		v.status, v.code = StatusMemoryLimit, exitMemory
		v.message = fmt.Sprintf("the program passed its memory limit of %d MiB; %s", x.limits.memory>>20,
			raise(x.limits.memory < r.policy.Memory, "memory_mb", "--memory"))
	case x.exit.OutOfProcesses:
		v.code, v.message = exitMemory, fmt.Sprintf("the program passed its limit of %d processes and threads; the operator can raise --processes", r.policy.Processes)
	case x.exit.OutOfDisk:
		v.code, v.message = exitMemory, fmt.Sprintf("the program's files passed the limit of %d MiB; the operator can raise --disk", r.policy.Disk>>20)
	case x.timedOut:
		v.status, v.code = StatusTimeout, exitTimeout
		v.message = fmt.Sprintf("timed out after %v; %s", x.limits.timeout,
			cmp.Or(hint.Blocked(r.evidence(x, denied)), r.moreTime(x)))
	case x.exit.Code != 0 || !x.begun.Load():
		v.code, v.message = cmp.Or(v.code, 1), hint.Explain(r.evidence(x, denied))
		if x.report.Syntax {
			v.status = StatusCompileError
		}
		if x.packages == nil {
			break
		}
		if unbuilt := hint.Unbuilt(r.evidence(x, denied), x.packages.Scripted); unbuilt != "" {
			v.status, v.message = StatusInstallError, unbuilt
		} else if len(x.packages.Notes) > 0 {
			v.message += " (" + oneLine(strings.Join(x.packages.Notes, "; ")) + ")"
		}
	case badResult != "":
		v.code, v.message = 1, badResult
	default:
		v.status = StatusOK
	}
	return v
}

func (r *Runner) moreTime(x *execution) string {
	if x.options.Once || x.options.Foreign {
		return "--timeout can raise that"
	}
	return raise(x.limits.timeout < r.policy.MaxTimeout, "timeout_ms", "--max-timeout")
}

func raise(requestCan bool, field, flag string) string {
	if requestCan {
		return "`" + field + "` can raise that"
	}
	return "the operator can raise " + flag
}

// keepResult spools the entry function's value, or says why it cannot be returned.
func (x *execution) keepResult() (problem string) {
	value := x.report.Result
	x.report.Result = ""
	switch {
	case x.report.ResultTooLarge:
		return fmt.Sprintf("the result is larger than %d MiB; write it to a file instead", MaxOutputBytes>>20)
	case x.report.Garbled:
		return "the program wrote to the descriptor that carries its result; it should use only those that it opened"
	case value == "":
		return ""
	case tooDeep(value):
		return fmt.Sprintf("the result is nested more than %d deep", maxJSONDepth)
	case !json.Valid([]byte(value)):
		return "the result is not valid JSON"
	}
	_, _ = io.WriteString(x.output.Result, value) // a spool buffer never fails
	return ""
}

func (r *Runner) evidence(x *execution, denied []string) hint.Run {
	dirs, l, isolation := x.sandbox.box.Dirs, x.runtime.Language, x.runtime.Backend.Name()
	return hint.Run{
		Provides: x.packages.Provides,
		Code:     x.program.Code, Driver: l.Driver, Packages: l.Packages,
		ExitCode: x.exit.Code, Signal: x.exit.Signal, Failure: x.report.Failure,
		Output: x.output.Stdout.Tail(evidenceSize), Errors: x.output.Stderr.Tail(evidenceSize),
		Tier: isolation, Offline: r.proxy == nil && r.policy.Network == networkNone && isolation != tier.None,
		Proxied: r.proxy != nil, Denied: denied,
		Visible: slices.Concat(r.mountPaths(x.job, false), x.runtime.Dirs, []string{dirs.Workspace, dirs.Home, dirs.Tmp, dirs.Private}),
		Home:    dirs.Home, ReadOnly: r.mountPaths(x.job, true), HasMounts: len(r.policy.Mounts) > 0,
		Foreign: x.options.Foreign, InSession: x.session != nil, HasStdin: x.input() != nil, NoInstall: r.policy.NoInstall,
		Disk: r.policy.Disk, Processes: r.policy.Processes,
	}
}

// result describes the execution, apart from its output and files. err is what stopped it, if anything did.
func (r *Runner) result(x *execution, err error) (*Result, error) {
	result := &Result{
		DurationMS: milliseconds(x.duration), CPUMS: milliseconds(x.exit.CPU), PeakMemoryBytes: x.exit.PeakMemory,
	}
	var denied []string
	if x.sandbox != nil {
		denied = x.sandbox.denied.take()
	}
	var v verdict
	if err != nil {
		v = blame(err)
	} else {
		v = r.judge(x, denied)
	}
	x.clearProgress()
	x.stderr.writeLines(v.diagnostics)
	x.stdout.ended.Store(true)
	x.stderr.ended.Store(true)
	result.Status, result.ExitCode, result.Error, result.Retry = v.status, v.code, v.message, v.retry
	if err == nil {
		r.allowForHost(x, result)
	}
	if x.runtime != nil {
		result.Isolation = x.runtime.Backend.Name()
	}
	if result.Isolation == tier.None {
		result.Notes = append(result.Notes, unconfinedNote)
	}
	if v.status == StatusOK && x.mayHaveBeenBlocked(denied) {
		// A program that catches its errors still leaves its caller wondering why.
		if blocked := hint.Blocked(r.evidence(x, denied)); blocked != "" {
			result.Notes = append(result.Notes, blocked)
		}
	}
	return result, v.err
}

// mayHaveBeenBlocked spares most successful runs the search of their output.
func (x *execution) mayHaveBeenBlocked(denied []string) bool {
	return len(denied) > 0 || strings.Contains(x.program.Code, "://") || strings.Contains(x.program.Code, "install")
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

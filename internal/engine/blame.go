package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/hint"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Blame gives the verdict on a program that err kept from running to its end.
func Blame(err error) Verdict {
	if e, ok := errors.AsType[*build.Error](err); ok {
		v := didNotCompile(e.Output, cmp.Or(e.ExitCode, 1))
		if e.TimedOut {
			v.ExitCode, v.Message = exitTimeout, hint.Line(e.Error())
		}
		return v
	}
	if e, ok := errors.AsType[*lang.SyntaxError](err); ok {
		return didNotCompile(e.Output, 1)
	}
	if e, ok := errors.AsType[*packages.Error](err); ok {
		v := Verdict{Status: StatusInstallError, ExitCode: 1, Message: oneLine(e.Message), diagnostics: e.Output}
		if e.Retry {
			v.ExitCode, v.Retry = exitSandpit, true
		}
		return v
	}
	if refusal := asRefusal(err); refusal != nil {
		mayPass := errors.Is(refusal, ErrUnavailable) || errors.Is(refusal, ErrBusy)
		return Verdict{
			Status: StatusRefused, ExitCode: exitSandpit, Message: oneLine(refusal.Error()), Retry: mayPass, Err: refusal,
		}
	}
	if errors.Is(err, errStoppedByCaller) {
		return Verdict{Status: StatusError, ExitCode: exitMemory, Message: errStoppedByCaller.Error()}
	}
	if errors.Is(err, lang.ErrOutOfMemory) {
		const message = "the memory limit is less than the interpreter needs; raise `memory_mb` or --memory"
		return Verdict{Status: StatusMemoryLimit, ExitCode: exitMemory, Message: message}
	}
	v := Verdict{Status: StatusInternalError, ExitCode: exitSandpit, Message: oneLine(err.Error()), Retry: true, Err: err}
	if isCancellation(err) {
		v.Message = "the call was cancelled"
	}
	return v
}

// asRefusal returns nil for an error that is no refusal.
func asRefusal(err error) error {
	switch {
	case errors.As(err, new(*Refusal)):
		return err
	case errors.Is(err, packages.ErrSpec):
		return Refuse(ErrInvalid, "%v", err)
	case errors.As(err, new(*sandbox.PolicyError)):
		return Refuse(ErrUnavailable, "%v", err)
	case errors.As(err, new(*sandbox.PutError)):
		return Refuse(ErrTooLarge, "the program's files could not be put in the sandbox (%v); --disk sets its space", err)
	}
	return nil
}

func isCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func didNotCompile(diagnostics string, exitCode int) Verdict {
	message := strings.TrimSuffix("the code did not compile: "+hint.ErrorLine(diagnostics), ": ")
	if fix := hint.Uncompiled(diagnostics); fix != "" {
		message += "; " + fix
	}
	return Verdict{Status: StatusCompileError, ExitCode: exitCode, Message: message, diagnostics: diagnostics}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

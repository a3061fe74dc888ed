package judge0

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A multi-file program brings its own scripts, each under either of two names.
const (
	compileScript = `[ -f compile.sh ] && exec bash compile.sh 2>&1; exec bash compile 2>&1`
	runScript     = `[ -f run.sh ] && exec bash run.sh; exec bash run`
)

// maxProductBytes bounds what a compile script makes, which passes through the server's memory.
const maxProductBytes = 64 << 20

// compileProject runs a multi-file program's compile script, if it has one, and adds the files that it made to the program.
// It has a sandbox of its own, since the submission's limits are not for the compiler.
func (s *submission) compileProject(ctx context.Context, runner *sandpit.Runner, p *toolchain.Program) engine.SeriesOutcome {
	outcome := engine.SeriesOutcome{Verdict: engine.Verdict{Status: engine.StatusOK}}
	if !slices.ContainsFunc(s.files, func(f sandpit.File) bool { return f.Path == "compile" || f.Path == "compile.sh" }) {
		return outcome
	}
	runner = engine.With(runner, func(o *engine.Options) {
		s.configure(o)
		o.Bulk, o.Offline = true, true
	})
	const longestOutput = 1 << 20
	built, err := runner.Run(ctx, sandpit.Request{
		Language: "bash", Code: compileScript, Files: s.files,
		TimeoutMS: runner.Policy().BuildTimeout.Milliseconds(), MaxOutput: longestOutput,
	})
	defer engine.Of(runner).Forget(engine.OptionsOf(runner).Caller, built.ID)
	outcome.Stderr = built.Stdout
	switch {
	case err != nil:
	case built.Retry:
		err = errors.New("the host disturbed the compile script; submit it again")
	case built.Status == sandpit.StatusTimeout:
		outcome.Status, outcome.ExitCode = engine.StatusCompileError, exitTimeout
	case built.Status != sandpit.StatusOK:
		outcome.Status = engine.StatusCompileError
	default:
		err = addProducts(ctx, runner, built, p)
	}
	if err != nil {
		outcome.Verdict = engine.Blame(err)
	}
	return outcome
}

func addProducts(ctx context.Context, runner *sandpit.Runner, built *sandpit.Result, p *toolchain.Program) error {
	var size int64
	for _, made := range built.Files {
		if size += made.Size; size > maxProductBytes {
			return engine.Refuse(sandpit.ErrTooLarge, "the compile script made more than %d MiB of files", maxProductBytes>>20)
		}
		content, _, err := runner.ReadFile(ctx, built.ID, made.Path)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(content)
		if content.Close(); err != nil {
			return err
		}
		p.Files = slices.DeleteFunc(p.Files, func(f sandbox.File) bool { return f.Path == made.Path })
		// A result does not say which of its files were executable.
		p.Files = append(p.Files, sandbox.File{Path: made.Path, Data: data, Executable: true})
	}
	return nil
}

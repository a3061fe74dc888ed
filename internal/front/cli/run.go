package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/progress"
)

func runCommand(app *app) *cobra.Command {
	var program programFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "run [FILE] [-l LANG] [-c CODE] [-- ARGS]",
		Short: "Run one program in the sandbox",
		Long: `Run one program in the sandbox, with its output streamed and stdin passed on.
The language comes from -l or from FILE's extension. FILE "-" is standard input.

The exit code is the program's, or 124 for a timeout, 137 for the memory limit
and 125 when Sandpit refused or failed.`,
		Example: `  sandpit run hello.go
  sandpit run -l python -c 'import sys; print(sys.argv[1:])' -- a b
  sandpit run handler.js -p '{"name": "Ada"}'
  sandpit run report.py --file sales.csv --out results`,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := app.runner(cmd)
			var request sandpit.Request
			if err == nil {
				request, err = program.request(app, cmd, args, runner.Policy())
			}
			if err != nil && asJSON {
				refusal := &sandpit.Result{Status: sandpit.StatusRefused, ExitCode: exitOwnFailure, Error: err.Error()}
				return app.printResult(refusal)
			}
			if err != nil {
				return err
			}
			bar := app.progress()
			defer bar.Clear()
			ctx := progress.With(cmd.Context(), bar.Step)
			runner = engine.With(runner, func(o *engine.Options) { o.OneShot, o.KeepNothing = true, true })
			if !asJSON {
				return app.runLive(ctx, runner, request, bar)
			}
			// The result holds any error but the context's.
			result, _ := runner.Run(ctx, request)
			if bar.Clear(); ctx.Err() != nil {
				reportSaved(&liveStream{to: app.stderr, abort: func(error) {}}, result)
				return ctx.Err()
			}
			return app.printResult(result)
		},
	}
	program.define(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result object instead of the output")
	return cmd
}

func (a *app) printResult(result *sandpit.Result) error {
	if err := a.printJSON(result); err != nil {
		return err
	}
	return exitCode(exitCodeOf(result))
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	if isTerminal(a.stdout) {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

func exitCodeOf(result *sandpit.Result) int {
	if result.Retry && result.Status == sandpit.StatusOK {
		// The program did well, but the host lost some of its files or output.
		return exitOwnFailure
	}
	if result.ExitCode <= 0 && result.Status != sandpit.StatusOK {
		return 1
	}
	return result.ExitCode
}

func (a *app) runLive(ctx context.Context, runner *sandpit.Runner, request sandpit.Request, bar *progressBar) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stdout := &liveStream{to: bar.Clearing(a.stdout), abort: abort}
	stderr := &liveStream{to: bar.Clearing(a.stderr), abort: abort}
	request.Stdout, request.Stderr = stdout, stderr
	runner = engine.With(runner, func(o *engine.Options) { o.Watched = !isRegularFile(a.stdout) })

	result, _ := runner.Run(ctx, request)
	if len(result.Result) > 0 && ctx.Err() == nil {
		stdout.line("%s", result.Result)
	}
	cause := context.Cause(ctx)
	if cause == nil || runner.Policy().OutDir != "" {
		reportSaved(stderr, result)
	}
	if errors.Is(cause, syscall.EPIPE) {
		return exitCode(interruption(syscall.SIGPIPE).exitCode())
	} else if cause != nil {
		return cause
	}
	if isTerminal(a.stderr) && len(result.Files) > 0 && runner.Policy().OutDir == "" {
		stderr.line("sandpit: the program made files, such as %q; pass --out DIR to keep them", result.Files[0].Path)
	}
	if addsToOutput(result) {
		stderr.line("sandpit: %s", result.Error)
	}
	return exitCode(exitCodeOf(result))
}

func isRegularFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// reportSaved puts the notes last, where thousands of files cannot hide them.
func reportSaved(stderr *liveStream, result *sandpit.Result) {
	for _, file := range result.Files {
		if file.SavedAs != "" {
			stderr.line("sandpit: saved %s", file.SavedAs)
		}
	}
	for _, note := range result.Notes {
		stderr.line("sandpit: %s", note)
	}
}

// addsToOutput reports whether the error says more than stderr and the exit code have.
func addsToOutput(result *sandpit.Result) bool {
	if result.Status != sandpit.StatusError && result.Status != sandpit.StatusCompileError {
		return result.Error != ""
	}
	// An error is its cause, which is quoted from stderr, then any fix after a semicolon.
	cut := strings.LastIndex(result.Error, "; ")
	hasFix := cut >= 0 && !strings.Contains(result.Stderr, result.Error[cut:])
	onlyTheCode := strings.HasPrefix(result.Error, "exited with code")
	killed, causeUnseen := strings.HasPrefix(result.Error, "killed by"), !onlyTheCode && result.Stderr == ""
	return hasFix || killed || causeUnseen
}

// liveStream passes a program's output on, and ends the run when it cannot,
// as SIGPIPE would.
type liveStream struct {
	to      io.Writer
	abort   context.CancelCauseFunc
	midLine bool
}

func (s *liveStream) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	if n > 0 {
		s.midLine = p[n-1] != '\n'
	}
	if err != nil {
		s.abort(err)
	}
	return n, err
}

// line writes a line of Sandpit's own, apart from any that the program left open.
func (s *liveStream) line(format string, args ...any) {
	if s.midLine {
		format = "\n" + format
	}
	fmt.Fprintf(s, format+"\n", args...)
}

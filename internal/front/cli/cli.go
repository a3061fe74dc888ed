// Package cli is the sandpit command. Each subcommand has a file, and is a
// thin adapter over the Runner.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/front/version"
)

// app is what the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	flags          *config.Flags
	// opened is the Runner to close when the command has returned.
	opened *sandpit.Runner
	// served says that standard input has been given to an MCP server.
	served bool
}

// exitCode is an error that ends the process with that code and no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the command line args, the first of which is the program's name,
// and returns the exit code. A command's context ends at the first SIGINT or
// SIGTERM; a second ends the process.
func Main(args []string) int {
	app := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := commandLine(app, args[0])
	root.SetArgs(args[1:])
	root.SetIn(app.stdin)
	root.SetOut(app.stdout)
	root.SetErr(app.stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	// Cobra calls this hook only once flags and arguments have passed its checks.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }

	ctx, stop := watchSignals(context.Background())
	defer stop()
	cmd, err := root.ExecuteContextC(ctx)
	if app.opened != nil {
		if err := app.opened.Close(); err != nil {
			fmt.Fprintf(app.stderr, "%s: cleaning up: %v\n", root.Name(), err)
		}
	}

	var code exitCode
	var signal interruption
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.As(context.Cause(ctx), &signal):
		return signal.exitCode()
	}
	fmt.Fprintf(app.stderr, "%s: %v\n", root.Name(), err)
	if code = 1; !started {
		fmt.Fprintf(app.stderr, "See \"%s --help\".\n", cmd.CommandPath())
		code = 2
	}
	app.explainToClient(ctx, cmd, err)
	// Every other code of "sandpit run" is the program's.
	if cmd.Name() == "run" {
		code = exitOwnFailure
	}
	return int(code)
}

const exitOwnFailure = 125

// commandLine returns the commands of the program that this binary was started as.
func commandLine(app *app, program string) *cobra.Command {
	root := compatCommand(app, program)
	if root == nil {
		root = rootCommand(app)
	}
	root.Version = version.String()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	app.flags = config.AddFlags(root.PersistentFlags())
	for name, choices := range app.flags.Choices() {
		completeFlag(root, name, choices)
	}
	return root
}

func rootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "sandpit",
		Short: "Run code in a sandbox, for AI assistants and from the command line",
		Example: `  sandpit run -l python -c 'print(6 * 7)'
  sandpit config claude-code --mount ~/Downloads
  sandpit doctor`,
	}
	root.AddCommand(commands(app)...)
	return root
}

func completeFlag(cmd *cobra.Command, name string, choices []string) {
	// This fails only for a flag that does not exist.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// open returns a Runner that is closed when the command returns.
func (a *app) open(policy sandpit.Policy) (_ *sandpit.Runner, err error) {
	confine.UseHostTimerSlack()
	a.opened, err = sandpit.New(policy)
	return a.opened, err
}

// runner opens a Runner with the operator's policy.
func (a *app) runner(*cobra.Command) (*sandpit.Runner, error) { return a.openLoaded(a.flags.Load()) }

// runnerForUpkeep is runner for a command that runs no program.
func (a *app) runnerForUpkeep() (*sandpit.Runner, error) {
	return a.openLoaded(a.flags.LoadWithoutServices())
}

func (a *app) openLoaded(policy sandpit.Policy, err error) (*sandpit.Runner, error) {
	if err != nil {
		return nil, err
	}
	return a.open(policy)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/compat"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver/stdio"
)

func mcpCommand(app *app) *cobra.Command {
	var surface string
	var verbose bool
	var defaults []string
	cmd := &cobra.Command{
		Use:   "mcp [FOLDER...]",
		Short: "Serve MCP on standard input and output",
		Long: "Serve MCP on standard input and output. An MCP client starts this command;\n" +
			"\"sandpit config CLIENT\" prints the entry for its settings. A FOLDER is the same as --mount FOLDER.",
		Annotations: map[string]string{servesStdio: "true"},
		RunE: func(cmd *cobra.Command, folders []string) error {
			// A bundle can pass a list only as bare arguments.
			for _, folder := range folders {
				if err := cmd.Flags().Set("mount", folder); err != nil {
					return err
				}
			}
			if err := setDefaultVariables(defaults); err != nil {
				return err
			}
			return app.serveStdio(cmd.Context(), surface, verbose)
		},
	}
	cmd.Flags().StringArrayVar(&defaults, "default-var", nil,
		"`NAME=VALUE` of a variable of the server, if the client passes none")
	compatFlag(cmd, &surface)
	verboseFlag(cmd, &verbose)
	return cmd
}

// setDefaultVariables sets those that the client did not pass. For a reference
// to a variable that they lack, some clients pass nothing and others the reference.
func setDefaultVariables(defaults []string) error {
	for _, entry := range defaults {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			return errors.New("--default-var needs NAME=VALUE")
		}
		if passed := os.Getenv(name); passed == "" || passed == "${"+name+"}" || passed == "${env:"+name+"}" {
			if err := os.Setenv(name, value); err != nil {
				return fmt.Errorf("--default-var %s: %w", name, err)
			}
		}
	}
	return nil
}

func compatFlag(cmd *cobra.Command, surface *string) {
	cmd.Flags().StringVar(surface, "compat", "",
		"offer the tools of the server `NAME` instead: "+strings.Join(compat.Names(), ", "))
	completeFlag(cmd, "compat", compat.Names())
}

func verboseFlag(cmd *cobra.Command, verbose *bool) {
	cmd.Flags().BoolVarP(verbose, "verbose", "v", false, "log each run on stderr")
}

// readSurface gives the operator's policies over the defaults of a --compat
// surface, where "" is Sandpit's own. No mount may reveal hidden.
func (a *app) readSurface(name string, hidden ...string) (*config.Loaded, error) {
	loaded, err := a.flags.Read()
	if err != nil {
		return nil, err
	}
	if name != "" {
		surface, err := compat.Lookup(name)
		if err != nil {
			return nil, err
		}
		loaded.Policy = surface.Policy(loaded.Policy)
		for caller, policy := range loaded.Callers {
			loaded.Callers[caller] = surface.Policy(policy)
		}
	}
	loaded.Hidden = slices.Concat(loaded.Hidden, hidden)
	return loaded, nil
}

// openSurface opens a Runner with the policy of readSurface.
func (a *app) openSurface(name string, hidden ...string) (*sandpit.Runner, error) {
	loaded, err := a.readSurface(name, hidden...)
	if err != nil {
		return nil, err
	}
	return a.open(loaded.Policy)
}

// surfaceServer offers a Runner as a surface's tools.
func surfaceServer(name string, runner *sandpit.Runner) (*mcp.Server, error) {
	if name == "" {
		return mcpserver.New(runner), nil
	}
	surface, err := compat.Lookup(name)
	if err != nil {
		return nil, err
	}
	return surface.Server(runner)
}

func (a *app) serveStdio(ctx context.Context, surface string, verbose bool) error {
	var observe func(engine.Event)
	if verbose {
		observe = a.logCall()
	}
	runner, err := a.openSurface(surface)
	if err != nil {
		return err
	}
	server, err := surfaceServer(surface, engine.With(runner, func(o *engine.Options) { o.Observe = observe }))
	if err != nil {
		return err
	}
	if isTerminal(a.stdin) {
		fmt.Fprintln(a.stderr, `Waiting for an MCP client on standard input. "sandpit config CLIENT" shows how to add one.`)
	}
	a.served = true
	return stdio.Serve(stdio.WithAudit(ctx, engine.Of(runner)), server, a.stdin, a.stdout)
}

// logCall returns an observer that logs each finished call on standard error.
func (a *app) logCall() func(engine.Event) {
	log := slog.New(slog.NewTextHandler(a.stderr, nil))
	return func(e engine.Event) {
		log.Info("run", "language", e.Language, "status", e.Status, "isolation", e.Isolation,
			"queue_wait", e.QueueWait, "run_time", e.RunTime, "total", e.Total,
			"pool", e.Pool, "build", e.Build, "packages", e.Packages)
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/compat"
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

// openSurface opens a Runner with the operator's policy over the defaults of
// a --compat surface, where "" is Sandpit's own. No mount may reveal hidden.
func (a *app) openSurface(name string, hidden ...string) (runner *sandpit.Runner, surface *compat.Surface, err error) {
	policy, err := a.policy()
	if err != nil {
		return nil, nil, err
	}
	if name != "" {
		if surface, err = compat.Lookup(name); err != nil {
			return nil, nil, err
		}
		policy = surface.Policy(policy)
	}
	policy.Hidden = append(policy.Hidden, hidden...)
	runner, err = a.open(policy)
	return runner, surface, err
}

// mcpServer is openSurface with the surface's server. observe may be nil.
func (a *app) mcpServer(name string, observe func(engine.Event), hidden ...string) (*sandpit.Runner, *mcp.Server, error) {
	runner, surface, err := a.openSurface(name, hidden...)
	if err != nil {
		return nil, nil, err
	}
	runner = engine.With(runner, func(o *engine.Options) { o.Observe = observe })
	if surface == nil {
		return runner, mcpserver.New(runner), nil
	}
	server, err := surface.Server(runner)
	return runner, server, err
}

func (a *app) serveStdio(ctx context.Context, surface string, verbose bool) error {
	var observe func(engine.Event)
	if verbose {
		observe = a.logCall()
	}
	_, server, err := a.mcpServer(surface, observe)
	if err != nil {
		return err
	}
	if isTerminal(a.stdin) {
		fmt.Fprintln(a.stderr, `Waiting for an MCP client on standard input. "sandpit config CLIENT" shows how to add one.`)
	}
	a.served = true
	return stdio.Serve(ctx, server, a.stdin, a.stdout)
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

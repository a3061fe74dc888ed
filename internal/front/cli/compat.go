package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit/internal/front/compat"
)

// compatNames are the commands that this binary becomes when started under their name.
func compatNames() []string {
	return []string{"script_runner", "run_code_rmcp", "mcp-server-code-runner", "qcode", "sandbox_server"}
}

// compatCommand returns the command line of the tool that program names, or nil.
func compatCommand(app *app, program string) (cmd *cobra.Command) {
	switch name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe"); name {
	case "script_runner":
		cmd = compatStdioCommand(app, name, compat.ScriptRunner, false)
	case "run_code_rmcp":
		cmd = scriptCommand(app)
	case "mcp-server-code-runner":
		cmd = codeRunnerCommand(app, name)
	case "qcode":
		cmd = compatStdioCommand(app, name, compat.QCode, false)
	case "sandbox_server":
		// Onyx always logs its runs.
		cmd = compatStdioCommand(app, name, compat.Onyx, true)
	default:
		return nil
	}
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.Flags().BoolP("version", "V", false, "print the version")
	return cmd
}

func compatStdioCommand(app *app, name, surface string, alwaysVerbose bool) *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:         name,
		Short:       "Sandpit as " + name + ": the same as \"sandpit mcp --compat " + surface + "\"",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{servesStdio: "true"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return app.serveStdio(cmd.Context(), surface, verbose || alwaysVerbose)
		},
	}
	verboseFlag(cmd, &verbose)
	return cmd
}

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/compat"
	"github.com/sandpit/sandpit/internal/progress"
)

// scriptCLI is the command line of run_code_rmcp.
type scriptCLI struct {
	*app
	showLogs, clearCache, useMCP bool
}

func scriptLanguages() map[string]string {
	return map[string]string{"js": "javascript", "ts": "typescript", "python": "python"}
}

func scriptCommand(app *app) *cobra.Command {
	cli := &scriptCLI{app: app}
	root := &cobra.Command{
		Use:   "run_code_rmcp",
		Short: "Sandpit as run_code_rmcp: run a script's entry function and print its result",
		// -c means one thing before the subcommand and another after it.
		TraverseChildren: true,
		Args: func(*cobra.Command, []string) error {
			return errors.New("name a command: js, ts, python or clear-cache")
		},
		Run: func(*cobra.Command, []string) {},
	}
	root.Flags().BoolVarP(&cli.showLogs, "show-logs", "s", false, "print the script's logs")
	root.Flags().BoolVarP(&cli.clearCache, "clear-cache", "c", false, "first clear the language's cache")
	root.Flags().BoolVarP(&cli.useMCP, "use-mcp", "u", false, "make the call through an MCP client and server")
	for name, language := range scriptLanguages() {
		root.AddCommand(cli.runCommand(name, language))
	}
	root.AddCommand(cli.clearCommand())
	return root
}

func (c *scriptCLI) runCommand(name, language string) *cobra.Command {
	var script compat.Script
	var file, params string
	cmd := &cobra.Command{
		Use:   name,
		Short: "Run a script in " + language,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if script.Params, err = c.readParams(params); err != nil {
				return err
			}
			if file != "" {
				script.Code, err = c.readText(file, engine.MaxCodeBytes)
			} else if !cmd.Flags().Changed("code") {
				err = errors.New("give a script with --file or --code")
			}
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), language, script)
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the script's `FILE`, which wins over --code")
	cmd.Flags().StringVarP(&script.Code, "code", "c", "", "the script's `CODE`")
	cmd.Flags().StringVarP(&params, "params", "p", "", "the entry function's argument, as `JSON`")
	return cmd
}

func (c *scriptCLI) run(ctx context.Context, language string, script compat.Script) error {
	runner, err := c.openSurface(compat.ScriptRunner)
	if err == nil && c.clearCache {
		err = clearScriptCache(runner, language)
	}
	if err != nil {
		return err
	}
	bar := c.progress()
	ctx = progress.With(ctx, bar.Step)
	runner = engine.With(runner, func(o *engine.Options) { o.OneShot = true })
	var reply compat.ScriptReply
	var status sandpit.Status
	if c.useMCP {
		reply, status, err = compat.RunScriptOverMCP(ctx, runner, language, script)
	} else {
		reply, status = compat.RunScript(ctx, runner, language, script)
	}
	bar.Clear()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return c.print(reply, status)
}

func (c *scriptCLI) print(reply compat.ScriptReply, status sandpit.Status) error {
	if c.showLogs {
		fmt.Fprintln(c.stdout, "--- Logs ---")
		for _, entry := range reply.Logs {
			fmt.Fprintln(c.stdout, entry)
		}
		fmt.Fprintln(c.stdout, "------------")
	}
	if reply.Success {
		result := bytes.NewBufferString("Result: ")
		if reply.Result == nil {
			result.WriteString("null")
		} else if err := json.Indent(result, bytes.TrimSpace(reply.Result), "", "  "); err != nil {
			return err
		}
		_, err := fmt.Fprintln(c.stdout, result)
		return err
	}
	fmt.Fprintf(c.stderr, "Error: %s\n%s", *reply.Error, reply.Stderr)
	// As in the original, a script's own failure is not the command's.
	if status == sandpit.StatusTimeout || status == sandpit.StatusRefused || status == sandpit.StatusInternalError {
		return exitCode(1)
	}
	return nil
}

func (c *scriptCLI) clearCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "clear-cache -l js|ts|python|all",
		Short: "Remove cached packages",
		Args: func(cmd *cobra.Command, args []string) error {
			if name = strings.ToLower(name); name != "all" && scriptLanguages()[name] == "" {
				return errors.New("--language must be js, ts, python or all")
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(*cobra.Command, []string) error {
			runner, err := c.openSurface(compat.ScriptRunner)
			for short, language := range scriptLanguages() {
				if err == nil && (name == "all" || name == short) {
					err = clearScriptCache(runner, language)
				}
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&name, "language", "l", "", "js, ts, python or all")
	return cmd
}

func clearScriptCache(runner *sandpit.Runner, language string) error {
	_, err := runner.ClearCache(language)
	if err == nil && language != "python" {
		// On this surface the scripts run on Deno, which has packages of its own.
		_, err = runner.ClearCache("deno")
	}
	return err
}

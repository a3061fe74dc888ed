package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func configCommand(app *app) *cobra.Command {
	var surface string
	var verbose bool
	clients := []string{"claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini"}
	cmd := &cobra.Command{
		Use:   "config CLIENT",
		Short: "Print the entry for an MCP client's settings",
		Long: "Print the entry for an MCP client's settings, with the policy and the package\n" +
			"indexes that are in force here, and no secret.\nCLIENT is one of " + strings.Join(clients, ", ") + ".",
		Example:   "  sandpit config claude-desktop --mount ~/Downloads --out ~/Documents/Sandpit",
		ValidArgs: clients,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(clients, args[0]) {
				return fmt.Errorf("name one client: %s", strings.Join(clients, ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			// A bad policy is best found here, where the user sees the error.
			runner, err := app.openSurface(surface)
			if err != nil {
				return err
			}
			entry := serverEntry{Args: []string{"mcp"}}
			if entry.Command, err = ownPath(); err != nil {
				return err
			}
			if surface != "" {
				entry.Args = append(entry.Args, "--compat", surface)
			}
			if verbose {
				entry.Args = append(entry.Args, "--verbose")
			}
			flags, err := app.flags.Args()
			if err != nil {
				return err
			}
			policy := runner.Policy()
			bare, emptied := hideEnvValues(flags)
			variables, err := app.shellVariables(slices.Concat(bare, policy.Env, serviceVariables(policy)))
			if err != nil {
				return err
			}
			entry.Args = append(entry.Args, flags...)
			advice := append(entry.addUnattended(args[0], policy), entry.addVariables(args[0], variables)...)
			if emptied != nil {
				advice = append(advice, "These values of --env may be secrets, which the entry leaves out. "+
					"Add them to its args: "+strings.Join(emptied, ", "))
			}
			text, where, err := entry.format(args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(app.stderr, "Add this to %s\n", where)
			_, err = fmt.Fprintln(app.stdout, strings.TrimSpace(string(text)))
			for _, line := range advice {
				fmt.Fprintln(app.stderr, line)
			}
			return err
		},
	}
	compatFlag(cmd, &surface)
	verboseFlag(cmd, &verbose)
	return cmd
}

// ownPath prefers the path that the user started, such as a package manager's
// link, which survives an upgrade, to the file behind it.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(self, string(filepath.Separator)+"go-build") {
		return "", fmt.Errorf("%s is a temporary file of the go command; build or install Sandpit first", self)
	}
	if started, err := exec.LookPath(os.Args[0]); err == nil && sameFile(started, self) {
		if self, err = filepath.Abs(started); err != nil {
			return "", err
		}
	}
	if cache := cacheAround(self); cache != "" {
		return "", fmt.Errorf("this sandpit is in the cache %s, and goes when that is cleared; "+
			"install it first, as with: uv tool install WHEEL, or: pipx install WHEEL", cache)
	}
	return self, nil
}

// cacheAround returns the cache in which uvx or pipx run has made the Python environment of a program, if any.
func cacheAround(program string) string {
	has := func(dir, name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	dir := filepath.Dir(filepath.Dir(program))
	if !has(dir, "pyvenv.cfg") {
		return ""
	}
	// The environment's own tag says nothing, since uv puts one in each.
	for dir != filepath.Dir(dir) {
		if dir = filepath.Dir(dir); has(dir, "CACHEDIR.TAG") {
			return dir
		}
	}
	return ""
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"
)

func configCommand(app *app) *cobra.Command {
	var surface string
	var verbose bool
	clients := []string{"claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini"}
	cmd := &cobra.Command{
		Use:   "config CLIENT",
		Short: "Print the entry for an MCP client's settings",
		Long: "Print the entry for an MCP client's settings, with absolute paths and the policy\n" +
			"flags given here. CLIENT is one of " + strings.Join(clients, ", ") + ".",
		Example:   "  sandpit config claude-desktop --mount ~/Downloads --out ~/Documents/Sandpit",
		ValidArgs: clients,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(clients, args[0]) {
				return fmt.Errorf("name one client: %s", strings.Join(clients, ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			// A client shows a server with a bad policy only as disconnected.
			runner, _, err := app.openSurface(surface)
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
			entry.Args = append(entry.Args, flags...)
			policy := runner.Policy()
			text, where, err := entry.format(args[0], int((policy.InstallTimeout + policy.BuildTimeout + policy.MaxTimeout).Seconds()))
			if err != nil {
				return err
			}
			fmt.Fprintf(app.stderr, "Add this to %s\n", where)
			_, err = fmt.Fprintln(app.stdout, strings.TrimSpace(string(text)))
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
		return filepath.Abs(started)
	}
	return self, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

type serverEntry struct {
	Type    string   `json:"type,omitempty" toml:"-"`
	Command string   `json:"command" toml:"command"`
	Args    []string `json:"args" toml:"args"`
	// ToolTimeout replaces Codex's 60 s, which a first install can exceed.
	ToolTimeout int `json:"-" toml:"tool_timeout_sec"`
}

// format returns the entry as the client wants it, and where it goes.
func (e serverEntry) format(client string, longestCall int) (text []byte, where string, err error) {
	key := "mcpServers"
	switch client {
	case "codex":
		e.ToolTimeout = longestCall
		text, err = toml.Marshal(e)
		return append([]byte("[mcp_servers.sandpit]\n"), text...), "~/.codex/config.toml:", err
	case "claude-desktop":
		where = "claude_desktop_config.json (Settings > Developer > Edit Config), then restart Claude:"
	case "claude-code":
		where = "the project's .mcp.json, or for all projects run\n  claude mcp add --scope user sandpit -- " + e.commandLine()
	case "cursor":
		where = "~/.cursor/mcp.json:"
	case "gemini":
		where = "~/.gemini/settings.json:"
	case "vscode":
		key, e.Type, where = "servers", "stdio", ".vscode/mcp.json, or to the file of \"MCP: Open User Configuration\":"
	}
	text, err = json.MarshalIndent(map[string]any{key: map[string]any{"sandpit": e}}, "", "  ")
	return text, where, err
}

// commandLine is for pasting into a POSIX shell or, on Windows, PowerShell.
func (e serverEntry) commandLine() string {
	quote := `'\''`
	if runtime.GOOS == "windows" {
		quote = "''"
	}
	words := append([]string{e.Command}, e.Args...)
	for i, word := range words {
		const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:="
		if word == "" || strings.Trim(word, plain) != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", quote) + "'"
		}
	}
	return strings.Join(words, " ")
}

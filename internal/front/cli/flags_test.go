package cli

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var recordFlags = flag.Bool("update", false, "record the commands and flags in testdata/flags.txt")

// surface lists a command, its flags and its subcommands, one a line. "=" marks a flag that takes a value.
func surface(cmd *cobra.Command, policy *pflag.FlagSet) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		// Every compat command has the policy flags, from the same table.
		if policy != nil && policy.Lookup(f.Name) != nil {
			return
		}
		takes := ""
		if f.NoOptDefVal == "" {
			takes = "="
		}
		lines = append(lines, cmd.CommandPath()+" --"+f.Name+takes)
		if f.Shorthand != "" {
			lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand+" is --"+f.Name)
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, surface(sub, policy)...)
	}
	return lines
}

func TestNoRecordedCommandOrFlagIsGone(t *testing.T) {
	const path = "testdata/flags.txt"
	now := surface(commandLine(&app{}, "sandpit"), nil)
	for _, name := range compatNames() {
		root := commandLine(&app{}, name)
		now = append(now, surface(root, root.PersistentFlags())...)
	}
	if *recordFlags {
		all := slices.Compact(slices.Sorted(slices.Values(now)))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.Split(strings.TrimSpace(string(data)), "\n")
	for _, line := range recorded {
		if !slices.Contains(now, line) {
			t.Errorf("%q is gone, and users' scripts and settings depend on it", line)
		}
	}
}

package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

func languagesCommand(app *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "languages",
		Short: "List every language, with its version or how to get it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runner, err := app.runnerForUpkeep()
			if err != nil {
				return err
			}
			bar := app.progress()
			bar.Step("asking toolchains for their versions")
			languages := runner.Languages(cmd.Context())
			bar.Clear()
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if asJSON {
				return app.printJSON(languages)
			}
			table := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "LANGUAGE\tALIASES\tVERSION")
			for _, l := range languages {
				state := cmp.Or(l.Version, l.Hint, "installed")
				if !l.Available {
					state = "not available: " + l.Hint
				}
				fmt.Fprintf(table, "%s\t%s\t%s\n", l.ID, strings.Join(l.Aliases[:min(len(l.Aliases), 3)], " "), state)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of {id, name, aliases, extensions, available, version, hint}")
	return cmd
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
)

func cacheCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Inspect or empty the cache of packages and builds",
		// Without these, cobra answers a mistyped subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(cacheInfoCommand(app), cacheClearCommand(app))
	return cmd
}

func cacheInfoCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "info", Short: "Show where the cache is and what it holds", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		runner, err := app.runnerForUpkeep()
		if err != nil {
			return err
		}
		info, err := runner.CacheInfo()
		if err != nil {
			return err
		}
		if *asJSON {
			return app.printJSON(info)
		}
		fmt.Fprintf(app.stdout, "%s\n%s, %s of %s\n",
			info.Dir, cacheEntries(info.Entries), cacheSize(info.Size), cacheSize(info.MaxSize))
		if info.Entries == 0 {
			return nil
		}
		table := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nLANGUAGE\tKIND\tENTRIES\tSIZE")
		for _, group := range info.Groups {
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", cmp.Or(group.Language, "-"), group.Kind, group.Entries, cacheSize(group.Size))
		}
		return table.Flush()
	}
	return cmd
}

func cacheClearCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "clear", Short: "Remove the entries that are not in use", Args: cobra.NoArgs}
	language := cmd.Flags().StringP("language", "l", "", "remove only this language's entries")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not empty the whole cache.
		if cmd.Flags().Changed("language") && *language == "" {
			return errors.New("--language is empty; name a language, or leave the flag out to clear everything")
		}
		runner, err := app.runnerForUpkeep()
		if err != nil {
			return err
		}
		cleared, err := runner.ClearCache(*language)
		if err != nil {
			return err
		}
		fmt.Fprintf(app.stdout, "Removed %s, %s\n", cacheEntries(cleared.Entries), cacheSize(cleared.Size))
		if cleared.InUse > 0 {
			fmt.Fprintf(app.stdout, "Kept %s in use\n", cacheEntries(cleared.InUse))
		}
		return nil
	}
	return cmd
}

func cacheEntries(count int) string {
	if count == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", count)
}

func cacheSize(bytes int64) string { return units.BytesSize(float64(bytes)) }

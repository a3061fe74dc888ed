package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
)

func warmCommand(app *app) *cobra.Command {
	var dependencies []string
	cmd := &cobra.Command{
		Use:   "warm [LANG...]",
		Short: "Fill the package and build caches ahead of time",
		Long: `Install common packages, fetch missing tools and images, and fill the compilers' caches.
Afterwards, programs that need only some of those packages start at once, also
offline and with --no-install. One failure does not stop the rest.`,
		Example: `  sandpit warm
  sandpit warm python javascript
  sandpit warm python --dep pandas --dep 'openpyxl>=3.1'`,
		RunE: func(cmd *cobra.Command, languages []string) error {
			bar := app.progress()
			defer bar.Clear()
			request := sandpit.WarmRequest{Languages: languages, Progress: bar.Count}
			if len(dependencies) > 0 {
				if len(languages) == 0 {
					return errors.New("--dep needs a language, as in: sandpit warm python --dep pandas")
				}
				request.Dependencies = map[string][]string{}
				for _, name := range languages {
					request.Dependencies[name] = dependencies
				}
			}
			policy, err := app.flags.LoadWithoutServices()
			if err != nil {
				return err
			}
			runner, err := app.open(policy)
			if err != nil {
				return err
			}
			plan, failure := planWarmUps(runner, policy, request)
			for _, w := range plan {
				outcomes, err := w.runner.Warm(cmd.Context(), w.request)
				if bar.Clear(); err != nil {
					return err
				}
				if !app.printWarmed(w.label(), outcomes) {
					failure = exitCode(1)
				}
			}
			return failure
		},
	}
	cmd.Flags().StringArrayVar(&dependencies, "dep", nil, "a package `SPEC` to warm in place of the default list (repeatable)")
	return cmd
}

// printWarmed gives a line to each language and to each failure, and says whether there was none.
func (a *app) printWarmed(label string, outcomes []sandpit.Warmed) (ok bool) {
	ok = true
	var ready []string
	for _, o := range outcomes {
		switch {
		case o.Err != nil:
			ok = false
			fmt.Fprintf(a.stderr, "%s%s failed: %v\n", label, strings.TrimSpace(o.Language+" "+o.Package), o.Err)
		case o.Package != "":
			ready = append(ready, o.Package)
		case len(ready) > 0:
			fmt.Fprintf(a.stdout, "%s%s is ready, with %s\n", label, o.Language, strings.Join(ready, ", "))
		default:
			fmt.Fprintf(a.stdout, "%s%s is ready\n", label, o.Language)
		}
		if o.Package == "" {
			ready = nil
		}
	}
	return ok
}

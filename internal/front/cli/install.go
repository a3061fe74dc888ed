package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

func installCommand(app *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "install LANG...",
		Short: "Get a missing toolchain",
		Long: `Install puts toolchains from conda-forge into Sandpit's data folder, through
micromamba or pixi, without root. Where it cannot, it prints the command for this system.`,
		Example: "  sandpit install julia kotlin c#",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			policy, err := app.flags.LoadWithoutServices()
			if err != nil {
				return err
			}
			// This checks every name before the first download, and spares asking other toolchains for their versions.
			policy.Languages = names
			runner, err := app.open(policy)
			if err != nil {
				return err
			}
			var failed error
			for _, id := range runner.Policy().Languages {
				if err := app.install(cmd.Context(), runner, id, force); cmd.Context().Err() != nil {
					return cmd.Context().Err()
				} else if err != nil {
					fmt.Fprintf(app.stderr, "%s: %v\n", cmd.Root().Name(), err)
					failed = exitCode(1)
				}
			}
			return failed
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "get conda-forge's toolchain, and prefer it, even if the system has one")
	return cmd
}

func (a *app) install(ctx context.Context, runner *sandpit.Runner, id string, force bool) error {
	describe := func() sandpit.LanguageInfo {
		all := runner.Languages(ctx)
		return all[slices.IndexFunc(all, func(l sandpit.LanguageInfo) bool { return l.ID == id })]
	}
	if l := describe(); !force && l.Hint == "" && slices.Contains(engine.InstalledLanguages(runner), id) {
		fmt.Fprintln(a.stdout, id, l.Version, "is already installed")
		return nil
	}
	if err := runner.Install(ctx, id, a.stderr); err != nil {
		return err
	}
	l := describe()
	if !l.Available {
		return fmt.Errorf("%s was installed, but cannot run: %s", id, l.Hint)
	}
	fmt.Fprintln(a.stdout, "installed", id, l.Version)
	return nil
}

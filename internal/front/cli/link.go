package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func linkCommand(app *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "link DIR [NAME...]",
		Short: "Make links that stand in for the commands Sandpit replaces",
		Long: "Make links to this binary in DIR, under the names of the commands that Sandpit\n" +
			"replaces. Started under one of them, it takes that command's flags and offers its tools.\n" +
			"The names are " + strings.Join(compatNames(), ", ") + ".",
		Example: "  sandpit link ~/.local/bin\n  sandpit link ~/.cargo/bin script_runner --force",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, names := args[0], args[1:]
			for _, name := range names {
				if !slices.Contains(compatNames(), name) {
					return fmt.Errorf("%q is not one of %s", name, strings.Join(compatNames(), ", "))
				}
			}
			if len(names) == 0 {
				names = compatNames()
			}
			self, err := ownPath()
			if err != nil {
				return err
			}
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			var failures []error
			for _, name := range names {
				path, err := makeLink(self, filepath.Join(dir, name), force)
				if failures = append(failures, err); err == nil {
					fmt.Fprintln(app.stdout, path)
				}
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "move a file that is in the way to NAME.original")
	return cmd
}

func makeLink(self, path string, force bool) (string, error) {
	link := os.Symlink
	if runtime.GOOS == "windows" {
		// A symbolic link needs a privilege there.
		link, path = os.Link, path+".exe"
	}
	err := link(self, path)
	switch {
	case !errors.Is(err, fs.ErrExist):
		return path, err
	case sameFile(self, path):
		return path, nil
	case !force:
		return path, fmt.Errorf("%s exists; --force moves it to %[1]s.original", path)
	}
	if _, err := os.Lstat(path + ".original"); err == nil {
		return path, fmt.Errorf("%s and %[1]s.original both exist; remove one", path)
	}
	if err := os.Rename(path, path+".original"); err != nil {
		return path, err
	}
	return path, link(self, path)
}

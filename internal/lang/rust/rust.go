// Package rust compiles a program in the edition that its Cargo.toml names, or its tests if it has no main function.
package rust

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/cargo"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Compiler is a build.Compiler.
type Compiler struct{}

// Warm has nothing to prepare.
func (Compiler) Warm(context.Context, *build.Builder, build.Input) error { return nil }

// Compile takes the edition from the request's flags, or else Cargo.toml, or else the row: rustc refuses a second one.
// The build's key covers Cargo.toml.
func (Compiler) Compile(ctx context.Context, b *build.Builder, in build.Input) (*build.Product, error) {
	edition := cmp.Or(editionIn(in.Program.Flags), cargo.Edition(packages.Need{Program: in.Program}))
	compile := func(options ...string) (*build.Product, error) {
		return b.CompileWith(ctx, in, nil, func(dirs sandbox.Dirs) []sandbox.Command {
			commands := in.Commands(dirs)
			if edition != "" {
				commands[0].Args = append(withoutEdition(commands[0].Args), "--edition="+edition)
			}
			commands[0].Args = append(commands[0].Args, options...)
			return commands
		})
	}
	product, err := compile()
	// Only rustc can tell that there is no main function, since a macro may make one.
	const noMain = "error[E0601]"
	if failure, ok := errors.AsType[*build.Error](err); ok && strings.Contains(failure.Output, noMain) && hasTests(in) {
		return compile("--test")
	}
	return product, err
}

func hasTests(in build.Input) bool {
	return slices.ContainsFunc(in.Program.Files, func(file sandbox.File) bool {
		has := func(mark string) bool { return bytes.Contains(file.Data, []byte(mark)) }
		return strings.HasSuffix(file.Path, ".rs") && (has("#[test]") || has("::test]") || has("::test(") || has("#[cfg(test)]"))
	})
}

// editionIn returns the last edition that flags name, or "".
func editionIn(flags []string) (edition string) {
	for i, flag := range flags {
		if year, found := strings.CutPrefix(flag, "--edition="); found {
			edition = year
		} else if i > 0 && flags[i-1] == "--edition" {
			edition = flag
		}
	}
	return edition
}

func withoutEdition(args []string) []string {
	for at := slices.Index(args, "--edition"); at >= 0; at = slices.Index(args, "--edition") {
		args = slices.Delete(args, at, min(at+2, len(args)))
	}
	return slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--edition=") })
}

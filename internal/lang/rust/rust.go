// Package rust compiles a program in the edition that its Cargo.toml names.
package rust

import (
	"context"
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

// Compile replaces the row's edition, since rustc refuses a second one. The build's key covers Cargo.toml.
func (Compiler) Compile(ctx context.Context, b *build.Builder, in build.Input) (*build.Product, error) {
	edition := cargo.Edition(packages.Need{Program: in.Program})
	return b.CompileWith(ctx, in, nil, func(dirs sandbox.Dirs) []sandbox.Command {
		commands := in.Commands(dirs)
		if edition != "" {
			commands[0].Args = append(withoutEdition(commands[0].Args), "--edition="+edition)
		}
		return commands
	})
}

func withoutEdition(args []string) []string {
	if at := slices.Index(args, "--edition"); at >= 0 {
		args = slices.Delete(args, at, min(at+2, len(args)))
	}
	return slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--edition=") })
}

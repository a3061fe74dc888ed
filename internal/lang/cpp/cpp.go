// Package cpp builds C and C++ programs. It works out what a makefile would say, from their #include lines and
// the linker's complaints, and adds a precompiled header and the objects of package unflushed.
package cpp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/unflushed"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Compiler is a build.Compiler.
type Compiler struct {
	// PlainC says that the language is C.
	PlainC bool
}

// Warm compiles all that builds share.
func (c Compiler) Warm(ctx context.Context, b *build.Builder, in build.Input) error {
	// They fail, to no harm, where the C library is not glibc.
	objects := holdObjects(ctx, b, in.Runtime, !c.PlainC)
	objects.release()
	if c.PlainC {
		return nil
	}
	header, err := precompiledHeader(ctx, b, in.Runtime)
	header.Release()
	return err
}

// Compile builds again for as long as a failure shows that its recipe guessed wrong.
func (c Compiler) Compile(ctx context.Context, b *build.Builder, in build.Input) (*build.Product, error) {
	sources := scan(in.Program, c.PlainC)
	r := sources.recipe()
	var shared []string
	if !c.PlainC && sources.mention(everything) && suitHeader(in.Program.Flags) {
		// Without it the build is only slower.
		if header, _ := precompiledHeader(ctx, b, in.Runtime); header != nil {
			defer header.Release()
			shared = append(shared, header.Dir)
			r.options = append(r.options, "-isystem", in.Runtime.Backend.Path(header.Dir))
		}
	}
	// A child that is made without the library's fork would share its parent's stdout.
	if !sources.mention("CLONE_", "SIGCHLD,", "SYS_clone", "SYS_fork", "__NR_clone", "__NR_fork", "_Fork") {
		objects := holdObjects(ctx, b, in.Runtime, !c.PlainC && sources.mention("sync_with_stdio"))
		defer objects.release()
		shared, r.objects = append(shared, objects.folders()...), objects.arguments
	}

	var reported error
	for {
		product, err := b.CompileWith(ctx, in, slices.Clip(shared), func(dirs sandbox.Dirs) []sandbox.Command {
			return c.commands(in, r, dirs)
		})
		if err == nil && r.objects != nil {
			product.Files = append(product.Files, unflushed.Blank())
		}
		failure, failed := errors.AsType[*build.Error](err)
		if !failed || failure.TimedOut {
			return product, err
		}
		if !r.lastResort {
			reported = err
		}
		if !r.correct(failure.Output) {
			return nil, reported
		}
	}
}

// commands compiles each file of the other language, and then has the row's command do the rest.
func (c Compiler) commands(in build.Input, r *recipe, dirs sandbox.Dirs) (commands []sandbox.Command) {
	command := func(sources, options []string) sandbox.Command {
		p, with := *in.Program, in
		p.Sources, p.Flags, with.Program = sources, slices.Concat(options, p.Flags), &p
		return with.Commands(dirs)[0]
	}
	other, libraries := "c", r.libraries
	if c.PlainC && len(r.foreign) > 0 {
		other, libraries = "c++", append(slices.Clone(libraries), "-lstdc++")
	}
	inputs := slices.Clone(r.sources)
	for i, source := range r.foreign {
		object := fmt.Sprintf("%s/%d.o", dirs.Tmp, i)
		one := command([]string{"-x", other, "-c", source}, r.options)
		one.Args[slices.Index(one.Args, toolchain.OutDir(dirs)+"/main")] = object
		one.Args = slices.DeleteFunc(one.Args, func(arg string) bool { return strings.HasPrefix(arg, "-std=") })
		commands, inputs = append(commands, one), append(inputs, object)
	}
	return append(commands, command(append(inputs, r.objects...), slices.Concat(r.options, libraries)))
}

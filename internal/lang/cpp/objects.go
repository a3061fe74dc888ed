package cpp

import (
	"context"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/unflushed"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const objectFile = "unflushed.o"

// objects are the sources of package unflushed, compiled.
type objects struct {
	entries []*cache.Entry
	// arguments are for the linker.
	arguments []string
}

// holdObjects leaves out those that this toolchain cannot compile.
func holdObjects(ctx context.Context, b *build.Builder, rt *toolchain.Runtime, withCout bool) (o objects) {
	add := func(source, language string, options ...string) bool {
		entry, err := compileObject(ctx, b, rt, source, language)
		if err == nil {
			o.entries = append(o.entries, entry)
			o.arguments = append(append(o.arguments, rt.Backend.Path(entry.Dir)+"/"+objectFile), options...)
		}
		return err == nil
	}
	if add(unflushed.Stdout, "c") && withCout {
		add(unflushed.Cout, "c++", unflushed.CoutOption)
	}
	return o
}

func (o objects) folders() (folders []string) {
	for _, entry := range o.entries {
		folders = append(folders, entry.Dir)
	}
	return folders
}

func (o objects) release() {
	for _, entry := range o.entries {
		entry.Release()
	}
}

func compileObject(ctx context.Context, b *build.Builder, rt *toolchain.Runtime, source, language string) (*cache.Entry, error) {
	files := unflushed.Sources(source)
	key := "unflushed-" + cache.Key(build.ToolchainKey(rt), string(files[0].Data), string(files[1].Data))
	return b.Share(ctx, rt, key, func(ctx context.Context, dir string) error {
		s, err := b.StartStep(ctx, rt)
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.Put(s.Dirs.Workspace, files); err != nil {
			return err
		}
		args := []string{rt.Tool(), "-O2", "-fPIE", "-x", language, "-c", source, "-o", objectFile}
		if err := s.Run(ctx, sandbox.Command{Args: args, Env: rt.Env}); err != nil {
			return err
		}
		return s.Export(ctx, s.Dirs.Workspace, objectFile, dir)
	})
}

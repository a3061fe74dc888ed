package build

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	everything = "bits/stdc++.h"
	// roomForHeader is the smallest cache that is worth some 150 MiB of precompiled header.
	roomForHeader = 512 << 20
)

// compileCpp offers GCC a precompiled <bits/stdc++.h> on its include path. GCC
// alone decides whether it applies, so a macro defined before it keeps its effect.
func (b *Builder) compileCpp(ctx context.Context, job Job) (*Product, error) {
	var header *cache.Entry
	if strings.Contains(job.Program.Code, everything) {
		header, _ = b.precompiledHeader(ctx, job.Runtime) // without it the build is only slower
	}
	if header == nil {
		return b.compileWith(ctx, job, nil, job.commands)
	}
	defer header.Release()
	return b.compileWith(ctx, job, []string{header.Dir}, func(dirs sandbox.Dirs) []sandbox.Command {
		commands := job.commands(dirs)
		commands[0].Args = append(commands[0].Args, "-isystem", job.Runtime.Backend.Path(header.Dir))
		return commands
	})
}

// precompiledHeader holds the folder to put on the include path. It is nil where none would help.
func (b *Builder) precompiledHeader(ctx context.Context, rt *language.Runtime) (*cache.Entry, error) {
	if b.store.Size() < roomForHeader || strings.Contains(filepath.Base(rt.Tool()), "clang") {
		return nil, nil
	}
	return b.share(ctx, rt, "cpp-"+toolchainKey(rt), func(ctx context.Context, dir string) error {
		call.Report(ctx, "Precompiling <%s>, once", everything)
		w, err := b.openWorkshop(ctx, rt)
		if err != nil {
			return err
		}
		defer w.close()
		if err := w.Put(w.Dirs.Workspace, []sandbox.File{{Path: "all.h", Data: []byte("#include <" + everything + ">\n")}}); err != nil {
			return err
		}
		if err := w.Put(w.Dirs.Tmp, []sandbox.File{{Path: "bits/" + placeholder}}); err != nil {
			return err
		}
		command := rt.Command([]string{rt.Tool(), "{flags}"}, &language.Program{}, w.Dirs, nil)
		// With a library among the flags GCC would try to link.
		command.Args = slices.DeleteFunc(command.Args, func(flag string) bool { return strings.HasPrefix(flag, "-l") })
		command.Args = append(command.Args, "-x", "c++-header", "-c", "all.h", "-o", w.Dirs.Tmp+"/"+everything+".gch")
		if err := w.run(ctx, command); err != nil {
			return err
		}
		if err := w.export(ctx, w.Dirs.Tmp, everything+".gch", dir); err != nil {
			return err
		}
		// When the header is included a second time, GCC opens this name beside the precompiled one.
		return os.WriteFile(filepath.Join(dir, everything), []byte("#include_next <"+everything+">\n"), 0o644)
	})
}

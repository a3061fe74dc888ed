package cpp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const (
	everything = "bits/stdc++.h"
	// roomForHeader is the smallest cache that is worth some 150 MiB of precompiled header.
	roomForHeader = 512 << 20
)

// suitHeader says that GCC itself notices when one of the flags makes a precompiled header wrong.
// It does not for all: -fwrapv and -fpack-struct, for instance, change no macro.
func suitHeader(flags []string) bool {
	return !slices.ContainsFunc(flags, func(flag string) bool {
		checked := []string{"-D", "-U", "-I", "-L", "-l", "-W", "-w", "-O", "-std=", "-static", "-pthread", "-pipe"}
		starts := func(start string) bool { return strings.HasPrefix(flag, start) }
		return flag == "-Ofast" || !slices.ContainsFunc(checked, starts)
	})
}

// precompiledHeader holds the folder to put on the include path. It is nil where none would help.
// GCC alone decides whether it applies, so a macro defined before the #include keeps its effect.
func precompiledHeader(ctx context.Context, b *build.Builder, rt *toolchain.Runtime) (*cache.Entry, error) {
	if b.Store.Size() < roomForHeader || strings.Contains(filepath.Base(rt.Tool()), "clang") {
		return nil, nil
	}
	return b.Share(ctx, rt, "cpp-"+build.ToolchainKey(rt), func(ctx context.Context, dir string) error {
		progress.Report(ctx, "Precompiling <%s>, once", everything)
		s, err := b.StartStep(ctx, rt)
		if err != nil {
			return err
		}
		defer s.Close()
		source := sandbox.File{Path: "all.h", Data: []byte("#include <" + everything + ">\n")}
		if err := s.Put(s.Dirs.Workspace, []sandbox.File{source}); err != nil {
			return err
		}
		if err := s.Put(s.Dirs.Tmp, []sandbox.File{{Path: "bits/" + build.Placeholder}}); err != nil {
			return err
		}
		command := rt.Command([]string{rt.Tool(), "{flags}"}, &toolchain.Program{}, s.Dirs, nil)
		// With a library among the flags GCC would try to link.
		command.Args = slices.DeleteFunc(command.Args, func(flag string) bool { return strings.HasPrefix(flag, "-l") })
		command.Args = append(command.Args, "-x", "c++-header", "-c", "all.h", "-o", s.Dirs.Tmp+"/"+everything+".gch")
		if err := s.Run(ctx, command); err != nil {
			return err
		}
		if err := s.Export(ctx, s.Dirs.Tmp, everything+".gch", dir); err != nil {
			return err
		}
		// When the header is included a second time, GCC opens this name beside the precompiled one.
		return os.WriteFile(filepath.Join(dir, everything), []byte("#include_next <"+everything+">\n"), 0o644)
	})
}

package golang

import (
	"context"
	"fmt"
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

func goCache(dirs sandbox.Dirs) string { return dirs.Tmp + "/gocache" }

func goSettings(dirs sandbox.Dirs) []string {
	return []string{"GOCACHE=" + goCache(dirs), "GOPROXY=off"}
}

// seedGoCache plans a private, writable build cache whose files are links into shared ones.
func seedGoCache(rt *toolchain.Runtime, shared []string, dirs sandbox.Dirs) (commands []sandbox.Command) {
	for _, dir := range shared {
		from := fmt.Sprintf("%s/%s/.", rt.Backend.Path(dir), goCacheFolder)
		commands = append(commands, sandbox.Command{Args: []string{"cp", "-Rsf", from, goCache(dirs)}})
	}
	return commands
}

// compiledModules holds the program's third-party packages and those that cgo adds, compiled with the variables of env.
// It is nil if there are none. Compiling Go runs none of a package's code, and the key covers it anyway.
func compiledModules(ctx context.Context, b *build.Builder, in build.Input, seeds, imports, env []string) (*cache.Entry, error) {
	if len(imports) == 0 {
		return nil, nil
	}
	rt, shown := in.Runtime, slices.Clone(seeds)
	imports = slices.Sorted(slices.Values(imports))
	bare := build.Input{Runtime: rt, Program: &toolchain.Program{}, Packages: in.Packages}
	key := "gomod-" + cache.Key(slices.Concat([]string{bare.Key()}, env, imports)...)
	if in.Packages != nil {
		shown, env = append(shown, b.PackagesDir(in)), slices.Concat(in.Packages.Env, env)
	}
	return b.Share(ctx, rt, key, func(ctx context.Context, dir string) error {
		progress.Report(ctx, "Compiling %s, once", strings.Join(imports, ", "))
		s, err := b.StartStep(ctx, rt, shown...)
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.PutInput(bare); err != nil {
			return err
		}
		_, err = compilePackages(ctx, s, rt, seeds, env, imports, dir)
		return err
	})
}

// compilePackages compiles packages and all that they import, and copies what
// the seeds lacked into dir's build cache. It returns each package's file there.
func compilePackages(
	ctx context.Context, s *build.Step, rt *toolchain.Runtime, seeds, env, packages []string, dir string,
) (map[string]string, error) {
	for _, command := range seedGoCache(rt, seeds, s.Dirs) {
		if err := s.Run(ctx, command); err != nil {
			return nil, err
		}
	}
	flags := rt.Command([]string{"{flags}"}, &toolchain.Program{}, s.Dirs, nil).Args
	listArchives := []string{"-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", "--"}
	listing, err := askGo(ctx, s, rt, env, slices.Concat([]string{"list"}, flags, listArchives, packages)...)
	if err != nil {
		return nil, err
	}
	archives := map[string]string{}
	for line := range strings.Lines(listing) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		archives[path] = strings.TrimPrefix(archive, goCache(s.Dirs)+"/")
	}

	// The seeds' files are links here, which are not listed.
	files, err := s.List(ctx, goCache(s.Dirs))
	if err != nil {
		return nil, err
	}
	into := filepath.Join(dir, goCacheFolder)
	for _, file := range files {
		if strings.Contains(file.Path, "/") {
			if err := s.Export(ctx, goCache(s.Dirs), file.Path, into); err != nil {
				return nil, err
			}
		}
	}
	return archives, os.MkdirAll(into, 0o755)
}

func askGo(ctx context.Context, s *build.Step, rt *toolchain.Runtime, env []string, args ...string) (string, error) {
	answer := build.NewOutput()
	err := s.Run(ctx, sandbox.Command{
		Args:   append([]string{rt.Tool()}, args...),
		Env:    slices.Concat(rt.Env, env, goSettings(s.Dirs)),
		Stdout: answer,
	})
	return answer.String(), err
}

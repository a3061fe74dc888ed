package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

func goCache(dirs sandbox.Dirs) string { return dirs.Tmp + "/gocache" }

func goSettings(dirs sandbox.Dirs) []string {
	return []string{"GOCACHE=" + goCache(dirs), "GOPROXY=off"}
}

// seedGoCache plans a private, writable build cache whose files are links into shared ones.
func seedGoCache(rt *language.Runtime, shared []string, dirs sandbox.Dirs) (commands []sandbox.Command) {
	for _, dir := range shared {
		from := fmt.Sprintf("%s/%s/.", rt.Backend.Path(dir), goCacheFolder)
		commands = append(commands, sandbox.Command{Args: []string{"cp", "-Rsf", from, goCache(dirs)}})
	}
	return commands
}

// goModules holds the job's third-party packages, compiled. It is nil if there
// are none. Compiling Go runs none of a package's code, and the key covers it anyway.
func (b *Builder) goModules(ctx context.Context, job Job, seeds []string) (*cache.Entry, error) {
	env, rt := job.Packages, job.Runtime
	if env == nil || len(env.Imports) == 0 {
		return nil, nil
	}
	imports := slices.Sorted(slices.Values(env.Imports))
	bare := Job{Runtime: rt, Program: &language.Program{}, Packages: env}
	return b.share(ctx, rt, "gomod-"+cache.Key(append([]string{bare.key()}, imports...)...), func(ctx context.Context, dir string) error {
		call.Report(ctx, "Compiling %s, once", strings.Join(imports, ", "))
		w, err := b.openWorkshop(ctx, rt, append(slices.Clone(seeds), b.store.Path(cache.Packages, env.Key))...)
		if err != nil {
			return err
		}
		defer w.close()
		if err := w.put(bare); err != nil {
			return err
		}
		_, err = w.compileGoPackages(ctx, rt, seeds, env.Env, imports, dir)
		return err
	})
}

// compileGoPackages compiles packages and all that they import, and copies what
// the seeds lacked into dir's build cache. It returns each package's file there.
func (w *workshop) compileGoPackages(ctx context.Context, rt *language.Runtime, seeds, env, packages []string, dir string) (map[string]string, error) {
	for _, command := range seedGoCache(rt, seeds, w.Dirs) {
		if err := w.run(ctx, command); err != nil {
			return nil, err
		}
	}
	flags := rt.Command([]string{"{flags}"}, &language.Program{}, w.Dirs, nil).Args
	listing, err := w.askGo(ctx, rt, env, slices.Concat([]string{"list"}, flags, []string{"-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", "--"}, packages)...)
	if err != nil {
		return nil, err
	}
	archives := map[string]string{}
	for line := range strings.Lines(listing) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		archives[path] = strings.TrimPrefix(archive, goCache(w.Dirs)+"/")
	}

	// The seeds' files are links here, which are not listed.
	files, err := w.List(ctx, goCache(w.Dirs))
	if err != nil {
		return nil, err
	}
	into := filepath.Join(dir, goCacheFolder)
	for _, file := range files {
		if strings.Contains(file.Path, "/") {
			if err := w.export(ctx, goCache(w.Dirs), file.Path, into); err != nil {
				return nil, err
			}
		}
	}
	return archives, os.MkdirAll(into, 0o755)
}

func (w *workshop) askGo(ctx context.Context, rt *language.Runtime, env []string, args ...string) (string, error) {
	var answer diagnostics
	err := w.run(ctx, sandbox.Command{
		Args:   append([]string{rt.Tool()}, args...),
		Env:    slices.Concat(rt.Env, env, goSettings(w.Dirs)),
		Stdout: &answer,
	})
	return answer.String(), err
}

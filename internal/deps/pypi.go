package deps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// pypi installs each wheel once, alone, and makes an environment of hard links
// to them. No wheel can touch another's files, so any set may reuse any of them.
type pypi struct{}

// uvStep runs do with a function that runs a "uv pip" command.
func (j *job) uvStep(b bench, do func(w *workshop, pip func(args ...string) (string, error)) error) error {
	tool, err := j.uv()
	if err != nil {
		return err
	}
	defer tool.Release()
	b.online, b.shown = true, []string{tool.Dir}
	b.env = []string{"UV_NO_CONFIG=1", "UV_NO_PROGRESS=1", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_TIMEOUT=120"}
	return j.step(b, func(w *workshop) error {
		return do(w, func(args ...string) (string, error) {
			return w.run("", slices.Concat([]string{j.Backend.Path(filepath.Join(tool.Dir, executable("uv", j.Backend))), "pip"}, args,
				[]string{"--python", j.Tool(), "--index-url", registry.PyPIAddress, "--only-binary", ":all:"})...)
		})
	})
}

// lock gives a line for each project: its version and the hashes of its files.
func (pypi) lock(j *job, specs []spec) (lock string, err error) {
	var wanted, pins []byte
	for _, s := range specs {
		wanted = fmt.Appendln(wanted, s)
	}
	if j.pinned != nil {
		for _, name := range slices.Sorted(maps.Keys(j.pinned.Packages)) {
			pins = fmt.Appendf(pins, "%s==%s\n", name, j.pinned.Packages[name])
		}
	}
	files := []sandbox.File{{Path: "wanted.txt", Data: wanted}, {Path: "pins.txt", Data: pins}}
	err = j.uvStep(bench{files: files}, func(_ *workshop, pip func(...string) (string, error)) error {
		lock, err = pip("compile", "wanted.txt", "--constraint", "pins.txt", "--generate-hashes", "--no-header", "--no-annotate", "--quiet")
		return err
	})
	return strings.ReplaceAll(strings.ReplaceAll(lock, "\r", ""), "\\\n", ""), err
}

func (pypi) install(j *job, lock, dir string) (contents, error) {
	c := contents{Packages: map[string]string{}}
	lines := slices.Collect(strings.Lines(lock))
	wheels := make([]*cache.Entry, len(lines))
	defer func() {
		for _, wheel := range wheels {
			wheel.Release()
		}
	}()
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU()+1, maxSandboxes/2))
	for i, line := range lines {
		pin, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, version, _ := strings.Cut(pin, "==")
		c.Packages[name] = version
		group.Go(func() (err error) {
			wheels[i], err = j.wheel(line)
			return err
		})
		call.Report(j.ctx, "Installing %s %s (%d of %d)", name, version, i+1, len(lines))
	}
	if err := group.Wait(); err != nil {
		return c, err
	}
	site := filepath.Join(dir, "site")
	if err := errors.Join(os.Chmod(dir, 0o755), makeFolder(site)); err != nil {
		return c, err
	}
	for _, wheel := range wheels {
		if err := linkTree(filepath.Join(wheel.Dir, "site"), site); err != nil {
			return c, err
		}
	}
	if err := honourPathFiles(site); err != nil {
		return c, err
	}
	c.Modules = listModules(os.DirFS(site), ".")
	var err error
	if c.Packages["matplotlib"] != "" {
		c.Home, err = j.fontCache(dir)
	}
	return c, err
}

// wheel installs and byte-compiles one line of a lock.
func (j *job) wheel(line string) (*cache.Entry, error) {
	key := "wheel-" + cache.Key(layout, j.id, line)[:32]
	entry, _, err := j.share(j.ctx, cache.Packages, j.Language.ID, key, func(_ context.Context, dir string) error {
		site, scratch := filepath.Join(dir, "site"), filepath.Join(dir, "scratch")
		b := bench{target: dir, files: []sandbox.File{{Path: "wheel.txt", Data: []byte(line)}}}
		err := j.uvStep(b, func(w *workshop, pip func(...string) (string, error)) error {
			inside := j.Backend.Path(site)
			// The user's own uv may be from before 0.5, which checks hashes only when told to.
			if _, err := pip("install", "--requirement", "wheel.txt", "--verify-hashes", "--no-deps", "--target", inside, "--cache-dir", j.Backend.Path(scratch)); err != nil {
				return err
			}
			// Compiling runs nothing. The files never change, so Python need not check them.
			// Test suites are half of the work, and files that do not compile are common.
			_, err := w.run("", j.Tool(), "-I", "-S", "-m", "compileall", "-qq", "--invalidation-mode", "unchecked-hash",
				"-x", "^"+regexp.QuoteMeta(inside)+`.+[/\\]tests[/\\]`, inside)
			if errors.As(err, new(*Error)) {
				return context.Cause(w.ctx)
			}
			return err
		})
		if err != nil {
			return j.explain(err)
		}
		return safefs.RemoveAll(scratch)
	})
	return entry, err
}

// linkTree gives to a hard link to each regular file of from. The first wheel to have a file wins.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		link := to + file[len(from):]
		if entry.IsDir() {
			err = makeFolder(link)
		} else if entry.Type().IsRegular() && entry.Name() != ".lock" {
			err = os.Link(file, link)
		}
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
}

// makeFolder ignores the umask, since a root server's sandboxes belong to another user.
func makeFolder(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// honourPathFiles makes child processes read the .pth files, which Python ignores on PYTHONPATH.
func honourPathFiles(site string) error {
	entries, err := os.ReadDir(site)
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return path.Ext(e.Name()) == ".pth" }) ||
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), "sitecustomize") }) {
		return err
	}
	return save(site, "sitecustomize.py", []byte("import os, site\n\nsite.addsitedir(os.path.dirname(__file__))\n"))
}

// fontCache has matplotlib list the system's fonts, which it would otherwise do
// in every run. That runs the packages' code, so the step has no network and
// writes nothing, and its product is kept with just these packages.
func (j *job) fontCache(dir string) (names []string, err error) {
	call.Report(j.ctx, "Building matplotlib's font cache")
	var files []sandbox.File
	b := bench{shown: []string{dir}, env: []string{"PYTHONPATH=" + j.Backend.Path(filepath.Join(dir, "site"))}}
	err = j.step(b, func(w *workshop) error {
		_, err := w.run("", j.Tool(), "-B", "-c", "import matplotlib.font_manager")
		if errors.As(err, new(*Error)) {
			// The program will meet the same failure and show it better.
			return context.Cause(w.ctx)
		} else if err == nil {
			files, err = w.FetchAll(w.ctx, w.Dirs.Home, 16<<20)
		}
		return err
	})
	for _, file := range files {
		if strings.HasPrefix(path.Base(file.Path), "fontlist-") {
			names, err = append(names, file.Path), errors.Join(err, save(dir, "home/"+file.Path, file.Data))
		}
	}
	return names, err
}

func (pypi) expose(e *Environment, rt *language.Runtime, p *part) error {
	e.Env = append(e.Env, "PYTHONPATH="+p.inside(rt, "site"))
	e.Bin = append(e.Bin, p.inside(rt, "site", "bin"))
	return nil
}

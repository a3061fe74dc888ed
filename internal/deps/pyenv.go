package deps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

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
	c.Modules = listModules(os.DirFS(site), ".")
	var err error
	if c.Packages["matplotlib"] != "" {
		c.Home, err = j.fontCache(dir)
	}
	return c, err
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

// fontCache has matplotlib list the system's fonts, which it would otherwise do
// in every run. That runs the packages' code, so the step has no network and
// writes nothing, and its product is kept with just these packages.
func (j *job) fontCache(dir string) (names []string, err error) {
	call.Report(j.ctx, "Building matplotlib's font cache")
	var files []sandbox.File
	b := bench{shown: []string{dir}, env: []string{"PYTHONPATH=" + j.Backend.Path(filepath.Join(dir, "site"))}}
	err = j.step(b, func(w *workshop) error {
		_, err := w.run("", j.Tool(), "-B", "-S", "-c", "import matplotlib.font_manager")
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

// expose sets no variable: a sandbox's virtual environment links to PythonSite.
func (pypi) expose(*Environment, *language.Runtime, *part) error { return nil }

// PythonSite returns the host's folder of the Python packages, or "". Their commands are in its folder "bin".
func (e *Environment) PythonSite() string {
	if p := e.python(); p != nil {
		return filepath.Join(p.entry.Dir, "site")
	}
	return ""
}

func (e *Environment) python() *part {
	if e == nil {
		return nil
	}
	for _, p := range e.parts {
		if p.entry != nil && len(p.Specs) > 0 && p.Specs[0].Kind == kindPyPI {
			return p
		}
	}
	return nil
}

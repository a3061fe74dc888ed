package pypi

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
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Install links the lock's wheels into one folder.
func (Ecosystem) Install(in *packages.Install, lock, dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	lines := slices.Collect(strings.Lines(lock))
	wheels := make([]*cache.Entry, len(lines))
	defer func() {
		for _, wheel := range wheels {
			wheel.Release()
		}
	}()
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU()+1, packages.MaxSandboxes/2))
	for i, line := range lines {
		name, version := lockedRelease(line)
		c.Packages[name] = version
		group.Go(func() (err error) {
			wheels[i], err = installWheel(in, line)
			return err
		})
		progress.Report(in.Ctx, "Installing %s %s (%d of %d)", name, version, i+1, len(lines))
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
		c.Home, err = fontCache(in, dir)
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
func fontCache(in *packages.Install, dir string) (names []string, err error) {
	progress.Report(in.Ctx, "Building matplotlib's font cache")
	var files []sandbox.File
	spec := packages.StepSpec{Shown: []string{dir}, Env: []string{"PYTHONPATH=" + in.Backend.Path(filepath.Join(dir, "site"))}}
	err = in.Step(spec, func(step *packages.Step) error {
		_, err := step.Run("", in.Tool(), "-B", "-S", "-c", "import matplotlib.font_manager")
		if errors.As(err, new(*packages.Error)) {
			// The program will meet the same failure and show it better.
			return context.Cause(step.Ctx)
		} else if err == nil {
			files, err = step.FetchAll(step.Ctx, step.Dirs.Home, 16<<20)
		}
		return err
	})
	for _, file := range files {
		if strings.HasPrefix(path.Base(file.Path), "fontlist-") {
			names, err = append(names, file.Path), errors.Join(err, packages.Save(dir, "home/"+file.Path, file.Data))
		}
	}
	return names, err
}

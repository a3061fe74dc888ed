package conda

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// The folders of an environment. The last two are gone once it is installed.
const (
	prefixFolder   = "prefix"
	commandsFolder = "commands"
	archivesFolder = "archives"
	scratchFolder  = "scratch"
)

// maxArchive bounds one package's file.
const maxArchive = 4 << 30

func (Ecosystem) Install(in *packages.Install, text, dir string) (packages.Contents, error) {
	contents := packages.Contents{Packages: map[string]string{}}
	var lock lockFile
	if err := json.Unmarshal([]byte(text), &lock); err != nil {
		return contents, err
	}
	progress.Report(in.Ctx, "Fetching %s", packages.Brief(in.Specs))
	if err := download(in, lock.Records, filepath.Join(dir, archivesFolder)); err != nil {
		return contents, err
	}
	inside := func(names ...string) string { return in.Backend.Path(filepath.Join(dir, filepath.Join(names...))) }
	explicit := "@EXPLICIT\n"
	for _, r := range lock.Records {
		explicit += gateway.FileURL(inside(archivesFolder, r.Subdir, r.File)).String() + "\n"
		contents.Packages[r.Name] = r.Version
	}
	progress.Report(in.Ctx, "Installing %s", packages.Brief(in.Specs))
	final, alias := in.Backend.Path(filepath.Join(in.FinalDir, prefixFolder)), ""
	spec := packages.StepSpec{Target: dir, Files: []sandbox.File{{Path: "explicit.txt", Data: []byte(explicit)}}}
	// Link scripts are packages' code. They have no network, and what they write is kept with just these packages.
	err := micromambaStep(in, spec, func(step *packages.Step, micromamba string) error {
		name := aliasName(step.Dirs.Tmp, final)
		alias = step.Dirs.Tmp + "/" + name
		link := sandbox.File{Path: name, Data: []byte(inside(prefixFolder)), Link: true}
		if err := step.Put(step.Dirs.Tmp, []sandbox.File{link}); err != nil {
			return err
		}
		_, err := step.Run("", micromamba, "create", "--yes", "--quiet", "--no-rc", "--offline", "--file", "explicit.txt",
			"--root-prefix", inside(scratchFolder), "--prefix", inside(prefixFolder), "--relocate-prefix", alias)
		return err
	})
	for _, name := range []string{archivesFolder, scratchFolder} {
		if err == nil {
			err = safefs.RemoveAll(filepath.Join(dir, name))
		}
	}
	if err == nil {
		err = relocate(in.Ctx, dir, final, alias, inside(prefixFolder))
	}
	if err == nil {
		contents.Modules, err = addCommands(dir, final, lock)
	}
	return contents, err
}

// download copies packages' files into dir from the cache, where they are kept for other environments.
func download(in *packages.Install, records []record, dir string) error {
	c, err := channelOf(in)
	if err != nil {
		return err
	}
	// A root server's sandboxes belong to another user.
	for _, subdir := range append([]string{""}, subdirs()...) {
		folder := filepath.Join(dir, subdir)
		if err := errors.Join(os.Mkdir(folder, 0o755), os.Chmod(folder, 0o755)); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(6)
	for _, r := range records {
		group.Go(func() error {
			if strings.ContainsAny(r.File, "/\\") || safefs.CheckPath(r.File) != nil {
				return gateway.Refuse("the channel lists a file named %q", r.File)
			}
			return c.copyArchive(in, r, filepath.Join(dir, r.Subdir, r.File))
		})
	}
	return group.Wait()
}

func (c channel) copyArchive(in *packages.Install, r record, to string) error {
	const name = "archive"
	entry, err := in.Share(cache.Downloads, in.Language.ID, "conda-"+r.SHA256, func(_ context.Context, dir string) error {
		return writeFile(filepath.Join(dir, name), func(w io.Writer) error {
			err := c.Copy(in.Ctx, w, c.file(r), maxArchive)
			if errors.Is(err, gateway.ErrNotFound) {
				return gateway.Refuse("the channel lists %s but does not have it", r.File)
			} else if err != nil && !errors.As(err, new(*os.PathError)) {
				return in.Failed(err)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	defer entry.Release()
	from, err := os.Open(filepath.Join(entry.Dir, name))
	if err != nil {
		return err
	}
	defer from.Close()
	return writeFile(to, func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
}

// writeFile is for a folder that no sandbox has had yet.
func writeFile(name string, write func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return fmt.Errorf("saving a package: %w", err)
	}
	if err := write(file); err != nil {
		file.Close()
		return err
	}
	return errors.Join(file.Chmod(0o644), file.Close())
}

package maven

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
)

// Install downloads the jars. They are not unpacked.
func (Ecosystem) Install(in *packages.Install, lock, dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	index, err := serverOf(in)
	var chosen []artifact
	if err = errors.Join(err, json.Unmarshal([]byte(lock), &chosen)); err != nil {
		return c, err
	}
	progress.Report(in.Ctx, "Fetching %s", packages.Brief(in.Specs))
	group, ctx := errgroup.WithContext(in.Ctx)
	group.SetLimit(8)
	for _, a := range chosen {
		if c.Packages[a.Name] = a.Version; a.Extension != "jar" {
			continue
		}
		// Two groups may have artifacts of one name.
		owner, _, _ := strings.Cut(a.Name, ":")
		name := owner + "/" + a.file()
		c.Jars = append(c.Jars, name)
		group.Go(func() error {
			err := index.save(ctx, a, filepath.Join(dir, name))
			if errors.Is(err, gateway.ErrNotFound) {
				return packages.Failure("cannot install %s: the package index has no jar for %s", packages.Brief(in.Specs), a)
			} else if errors.As(err, new(*fs.PathError)) {
				// The store makes room if the disk is full.
				return err
			}
			return in.Failed(err)
		})
	}
	return c, group.Wait()
}

func (m *server) save(ctx context.Context, a artifact, path string) error {
	file, err := m.locate(ctx, a)
	if err != nil {
		return err
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(m.Copy(ctx, out, file, packages.MaxToolSize), out.Close())
}

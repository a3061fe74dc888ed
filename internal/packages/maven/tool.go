package maven

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
)

// distribution is the Maven that Sandpit is tested with.
var distribution = artifact{Name: "org.apache.maven:apache-maven", Version: "3.9.16", Classifier: "bin", Extension: "zip"}

// findTool holds a folder with Maven's jars: copies of the operator's, whose own folder has settings, or its makers'.
func findTool(in *packages.Install) (*cache.Entry, error) {
	jars := in.OperatorSettings.(*settings).ownJars
	if len(jars) == 0 {
		key := "maven-" + cache.Key(distribution.Version)[:8]
		return in.Share(cache.Tools, "", key, func(ctx context.Context, dir string) error {
			err := fetchTool(in.Within(ctx), dir)
			if errors.Is(err, gateway.ErrNotFound) {
				return packages.Failure("the package index has no %s; install Maven 3.8 or 3.9", distribution.file())
			}
			return err
		})
	}
	var stamps []string
	for _, jar := range jars {
		info, err := os.Stat(jar)
		if err != nil {
			return nil, err
		}
		stamps = append(stamps, fmt.Sprint(jar, info.Size(), info.ModTime()))
	}
	return in.Share(cache.Tools, "", "maven-"+cache.Key(stamps...)[:16], func(_ context.Context, dir string) error {
		for _, jar := range jars {
			if err := copyJar(os.DirFS(filepath.Dir(jar)), filepath.Base(jar), dir); err != nil {
				return err
			}
		}
		return nil
	})
}

func fetchTool(in *packages.Install, dir string) error {
	progress.Report(in.Ctx, "Fetching Maven")
	index, err := serverOf(in)
	if err != nil {
		return err
	}
	for _, source := range index.Sources {
		digest, err := index.checksum(in.Ctx, source, distribution.path()+".sha512", sha512.Size)
		if errors.Is(err, gateway.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		data, err := index.Download(in.Ctx, source.JoinPath(distribution.path()), "sha512", digest)
		if err != nil {
			return in.Failed(err)
		}
		return unpackJars(data, dir)
	}
	return gateway.ErrNotFound
}

func unpackJars(data []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	jars, err := fs.Glob(archive, "*/*/*.jar")
	for _, jar := range jars {
		err = errors.Join(err, copyJar(archive, jar, dir))
	}
	return err
}

func copyJar(from fs.FS, name, dir string) error {
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = safefs.Save(dir, path.Base(name), file, packages.MaxToolSize, false)
	return err
}

package deno

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// denoVersion is the release that Sandpit is tested with. A registry that lacks it gives
// its newest that the user's cutoffs admit.
const denoVersion = "2.9.6"

// Toolchain takes Deno from its makers' npm package.
func (Ecosystem) Toolchain(backend sandbox.Backend) packages.Toolchain {
	system := packages.System(backend)
	platform := strings.Replace(system, "windows", "win32", 1) + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	if system == "linux" {
		platform += "-glibc"
	}
	name := packages.Executable("deno", backend)
	return packages.Toolchain{
		Name: "Deno", Key: "deno-" + platform + "-" + cache.Key(denoVersion)[:8], Path: "bin/" + name,
		From: npm.Ecosystem{}, Spec: packages.Spec{Kind: npm.Kind, Name: "deno"},
		Fetch: func(in *packages.Install, dir string) error { return fetchDeno(in, "@deno/"+platform, name, dir) },
	}
}

var errNoDeno = errors.New("the npm registry has no Deno for this system that the settings admit; install Deno")

func fetchDeno(in *packages.Install, from, name, dir string) error {
	progress.Report(in.Ctx, "Fetching Deno")
	opened, err := in.Gateway.Server(npm.Kind.Name)
	if err != nil {
		return err
	}
	index := opened.(*npm.Server)
	listing, err := index.Package(in.Ctx, from)
	if errors.Is(err, gateway.ErrNotFound) {
		return errNoDeno
	} else if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	if listing.Versions[denoVersion] == nil {
		listing = index.Admitted(from, listing)
	}
	if len(listing.Versions) == 0 {
		return errNoDeno
	}
	data, err := index.Tarball(in.Ctx, listing, packages.ChooseVersion(slices.Collect(maps.Keys(listing.Versions)), denoVersion))
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s has no deno program", from)
		} else if err != nil {
			return err
		}
		if path.Base(header.Name) == name {
			_, err := safefs.Save(dir, "bin/"+name, archive, packages.MaxToolSize, true)
			return err
		}
	}
}

package deps

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// The releases that Sandpit is tested with. An index that lacks one gives
// its newest that the user's cutoffs admit.
const (
	uvVersion   = "0.13.15"
	denoVersion = "2.9.6"
)

const maxTool = 1 << 30

// system is the operating system inside a tier's sandboxes.
func system(b sandbox.Backend) string {
	if b.Name() == "container" {
		return "linux"
	}
	return runtime.GOOS
}

func executable(name string, b sandbox.Backend) string {
	if system(b) == "windows" {
		return name + ".exe"
	}
	return name
}

func choose(versions []string, tested string) string {
	if slices.Contains(versions, tested) {
		return tested
	}
	return slices.MaxFunc(versions, compareVersions)
}

// uv holds a folder with uv in it: a copy of the user's, whose own folder may hold anything, or its makers' wheel.
func (j *job) uv() (*cache.Entry, error) {
	name := executable("uv", j.Backend)
	key, fill := "uv-"+system(j.Backend)+"-"+runtime.GOARCH+"-"+cache.Key(uvVersion)[:8], (*job).fetchUV
	if own, info := hostUV(j.options.Writable); own != "" && j.Image == "" {
		key = "uv-" + cache.Key(own, fmt.Sprint(info.Size(), info.ModTime()))[:16]
		fill = func(_ *job, dir string) error {
			file, err := os.Open(own)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = safefs.Save(dir, name, file, maxTool, true)
			return err
		}
	}
	entry, _, err := j.share(j.ctx, cache.Tools, "", key, func(ctx context.Context, dir string) error { return fill(j.within(ctx), dir) })
	return entry, err
}

// hostUV finds a uv that is the program itself. Version managers' shims are small.
// One that a program could have planted would fill the cache that every run reads.
func hostUV(writable []string) (string, os.FileInfo) {
	file, err := exec.LookPath("uv")
	if err != nil {
		return "", nil
	}
	var mounts []sandbox.Mount
	for _, dir := range writable {
		if _, err := os.Stat(dir); err == nil {
			mounts = append(mounts, sandbox.Mount{Source: dir, Writable: true, Kind: sandbox.Operator})
		}
	}
	view, err := sandbox.Resolve(sandbox.Spec{Mounts: append(mounts, sandbox.Mount{Source: file, Kind: sandbox.Own})})
	if err != nil {
		return "", nil
	}
	file = view.Mounts[len(mounts)].Real
	if slices.ContainsFunc(view.Mounts, func(m sandbox.Shown) bool { return m.Writable && sandbox.Within(file, m.Real) }) {
		return "", nil
	}
	info, err := os.Stat(file)
	if err != nil || info.Size() < 10<<20 || strings.TrimSuffix(info.Name(), ".exe") != "uv" {
		return "", nil
	}
	return file, info
}

func (j *job) fetchUV(dir string) error {
	call.Report(j.ctx, "Fetching uv")
	// Every request will use this uv, so the settings of the one that came first have no say.
	settings, err := j.settingsFor(j.target, Project{})
	if err != nil {
		return err
	}
	pins := map[string]registry.Pin{"uv": {Versions: []string{uvVersion}}}
	data, err := downloadUV(j.ctx, settings, pins, j.Backend)
	if errors.Is(err, errNoUV) {
		data, err = downloadUV(j.ctx, settings, nil, j.Backend)
	}
	if err != nil {
		e := failure("uv is not installed and could not be fetched: %v", err)
		e.Retry = !registry.Final(err)
		return e
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	name := executable("uv", j.Backend)
	for _, file := range archive.File {
		if strings.HasSuffix(file.Name, "/scripts/"+name) {
			content, err := file.Open()
			if err == nil {
				_, err = safefs.Save(dir, name, content, maxTool, true)
			}
			return err
		}
	}
	return hostFailure("the index's uv package has no uv program; install uv")
}

var errNoUV = errors.New("the package index has no uv for this system; install uv")

func downloadUV(ctx context.Context, settings *registry.Settings, pins map[string]registry.Pin, backend sandbox.Backend) ([]byte, error) {
	// The musl builds are static, so they run on any Linux and in any image.
	platform := map[string][2]string{
		"linux/amd64": {"musllinux", "x86_64"}, "linux/arm64": {"musllinux", "aarch64"},
		"darwin/amd64": {"macosx", "x86_64"}, "darwin/arm64": {"macosx", "arm64"},
		"windows/amd64": {"win", "amd64"}, "windows/arm64": {"win", "arm64"},
	}[system(backend)+"/"+runtime.GOARCH]
	gateway, ctx := registry.Open(ctx, settings, registry.Options{Pins: pins})
	defer gateway.Close()
	index, err := gateway.PyPI()
	if err != nil {
		return nil, err
	}
	files, err := index.Files(ctx, "uv")
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	wheels := map[string]registry.File{}
	for _, file := range files {
		version := strings.Split(file.Name, "-")[1]
		fits := platform[0] != "" && strings.Contains(file.Name, platform[0]) && strings.HasSuffix(file.Name, "_"+platform[1]+".whl")
		if fits && (file.Yanked == nil || file.Yanked == false) && (version == uvVersion || index.Admits("uv", file)) {
			wheels[version] = file
		}
	}
	if len(wheels) == 0 {
		return nil, errNoUV
	}
	return index.Download(ctx, wheels[choose(slices.Collect(maps.Keys(wheels)), uvVersion)])
}

// Deno gives the host's path of a Deno for the tier, fetching its makers' npm
// package the first time. It is not evicted before Close.
func (m *Manager) Deno(ctx context.Context, backend sandbox.Backend) (string, error) {
	platform := strings.Replace(system(backend), "windows", "win32", 1) + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	if system(backend) == "linux" {
		platform += "-glibc"
	}
	name := executable("deno", backend)
	o := order{specs: []spec{{Kind: kindNPM, Name: "deno"}}}
	entry, _, err := m.store.Fill(ctx, cache.Tools, "", "deno-"+platform+"-"+cache.Key(denoVersion)[:8], func(ctx context.Context, dir string) error {
		if m.options.NoInstall {
			return failure("Deno is not installed and --no-install forbids fetching it; run: sandpit warm deno")
		}
		settings, err := m.reader.Read(kindNPM, "")
		if err != nil {
			return hostFailure("Deno cannot be fetched while this host's package settings are in error: %v", err)
		}
		o.settings = settings
		return m.work(ctx, o, func(j *job) error { return j.failed(j.fetchDeno("@deno/"+platform, name, dir)) })
	})
	if err != nil {
		return "", err
	}
	m.keep(entry)
	return filepath.Join(entry.Dir, "bin", name), nil
}

var errNoDeno = errors.New("the npm registry has no Deno for this system that the settings admit; install Deno")

func (j *job) fetchDeno(from, name, dir string) error {
	call.Report(j.ctx, "Fetching Deno")
	index, err := j.gateway.NPM()
	if err != nil {
		return err
	}
	listing, err := index.Package(j.ctx, from)
	if errors.Is(err, registry.ErrNotFound) {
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
	data, err := index.Download(j.ctx, listing, choose(slices.Collect(maps.Keys(listing.Versions)), denoVersion))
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
			_, err := safefs.Save(dir, "bin/"+name, archive, maxTool, true)
			return err
		}
	}
}

// keep holds a tool's entry until Close, in place of an earlier hold on it.
func (m *Manager) keep(entry *cache.Entry) {
	if earlier, ok := m.kept.Swap(entry.Dir, entry); ok {
		earlier.(*cache.Entry).Release()
	}
}

// Close lets the cache evict the tools that the Manager handed out.
func (m *Manager) Close() {
	for _, entry := range m.kept.Range {
		entry.(*cache.Entry).Release()
	}
}

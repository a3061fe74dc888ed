package pypi

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// uvVersion is the release that Sandpit is tested with. An index that lacks it gives
// its newest that the user's cutoffs admit.
const uvVersion = "0.13.15"

// uvPip runs a "uv pip" command and gives its standard output.
type uvPip func(args ...string) (string, error)

// uvStep runs do in a step that has uv. That takes only wheels, so it runs no package's code.
func uvStep(in *packages.Install, spec packages.StepSpec, do func(*packages.Step, uvPip) error) error {
	tool, err := findUV(in)
	if err != nil {
		return err
	}
	defer tool.Release()
	spec.Shown = append(spec.Shown, tool.Dir)
	spec.Env = []string{"UV_NO_CONFIG=1", "UV_NO_PROGRESS=1", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_TIMEOUT=120"}
	command := []string{in.Backend.Path(filepath.Join(tool.Dir, packages.Executable("uv", in.Backend))), "pip"}
	options := []string{"--python", in.Tool(), "--only-binary", ":all:"}
	return in.Step(spec, func(step *packages.Step) error {
		return do(step, func(args ...string) (string, error) { return step.Run("", slices.Concat(command, args, options)...) })
	})
}

// findUV holds a folder with uv in it: a copy of the user's, whose own folder may hold anything, or its makers' wheel.
func findUV(in *packages.Install) (*cache.Entry, error) {
	if own, err := in.HostTool("uv"); own != nil || err != nil {
		return own, err
	}
	key := "uv-" + packages.System(in.Backend) + "-" + runtime.GOARCH + "-" + cache.Key(uvVersion)[:8]
	return in.Share(cache.Tools, "", key, func(ctx context.Context, dir string) error { return fetchUV(in.Within(ctx), dir) })
}

func fetchUV(in *packages.Install, dir string) error {
	progress.Report(in.Ctx, "Fetching uv")
	read, err := in.ToolSettings()
	if err != nil {
		return in.Failed(err)
	}
	operator := read.(*settings)
	pins := map[string]versionPin{"uv": {Versions: []string{uvVersion}}}
	data, err := downloadUV(in.Ctx, operator, pins, in.Backend)
	if errors.Is(err, errNoUV) {
		data, err = downloadUV(in.Ctx, operator, nil, in.Backend)
	}
	if err != nil {
		e := packages.Failure("uv is not installed and could not be fetched: %v", err)
		e.Retry = !gateway.IsFinal(err)
		return e
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	name := packages.Executable("uv", in.Backend)
	for _, file := range archive.File {
		if strings.HasSuffix(file.Name, "/scripts/"+name) {
			content, err := file.Open()
			if err == nil {
				_, err = safefs.Save(dir, name, content, packages.MaxToolSize, true)
			}
			return err
		}
	}
	return packages.HostFailure("the index's uv package has no uv program; install uv")
}

var errNoUV = errors.New("the package index has no uv for this system; install uv")

func downloadUV(ctx context.Context, s *settings, pins map[string]versionPin, backend sandbox.Backend) ([]byte, error) {
	// The musl builds are static, so they run on any Linux and in any image.
	platform := map[string][2]string{
		"linux/amd64": {"musllinux", "x86_64"}, "linux/arm64": {"musllinux", "aarch64"},
		"darwin/amd64": {"macosx", "x86_64"}, "darwin/arm64": {"macosx", "arm64"},
		"windows/amd64": {"win", "amd64"}, "windows/arm64": {"win", "arm64"},
	}[packages.System(backend)+"/"+runtime.GOARCH]
	proxy, ctx := gateway.Open(ctx, route(s, pins))
	defer proxy.Close()
	opened, err := proxy.Server(Kind.Name)
	if err != nil {
		return nil, err
	}
	index := opened.(*server)
	files, err := index.files(ctx, "uv")
	if err != nil && !errors.Is(err, gateway.ErrNotFound) {
		return nil, err
	}
	wheels := map[string]indexFile{}
	for _, file := range files {
		version := strings.Split(file.Name, "-")[1]
		system, processor := platform[0], platform[1]
		fits := system != "" && strings.Contains(file.Name, system) && strings.HasSuffix(file.Name, "_"+processor+".whl")
		yanked := file.Yanked != nil && file.Yanked != false
		if fits && !yanked && (version == uvVersion || index.admits("uv", file)) {
			wheels[version] = file
		}
	}
	if len(wheels) == 0 {
		return nil, errNoUV
	}
	return index.download(ctx, wheels[packages.ChooseVersion(slices.Collect(maps.Keys(wheels)), uvVersion)])
}

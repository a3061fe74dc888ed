package conda

import (
	"archive/tar"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
)

const (
	tool = "micromamba"
	// toolVersion is the release that Sandpit is tested with. A channel that lacks it gives
	// its newest that the user's cutoff admits.
	toolVersion = "2.9.0"
)

// micromambaStep runs do in a step with no network.
func micromambaStep(in *packages.Install, spec packages.StepSpec, do func(step *packages.Step, micromamba string) error) error {
	entry, err := in.HostTool(tool)
	if entry == nil && err == nil {
		key := tool + "-" + subdirs()[0] + "-" + cache.Key(toolVersion)[:8]
		entry, err = in.Share(cache.Tools, "", key, func(ctx context.Context, dir string) error {
			return fetchTool(in.Within(ctx), dir)
		})
	}
	if err != nil {
		return err
	}
	defer entry.Release()
	spec.Shown = []string{entry.Dir}
	// It would stop where there are no certificates, as in slim images, though it connects to nothing.
	spec.Env = []string{"MAMBA_SSL_VERIFY=false"}
	return in.Step(spec, func(step *packages.Step) error { return do(step, in.Backend.Path(filepath.Join(entry.Dir, tool))) })
}

func fetchTool(in *packages.Install, dir string) error {
	progress.Report(in.Ctx, "Fetching micromamba")
	c, err := channelOf(in)
	if err != nil {
		return err
	}
	r, err := c.toolRecord(in)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	if err := c.Copy(in.Ctx, &data, c.file(r), packages.MaxToolSize); err != nil {
		return in.Failed(err)
	}
	for archive := tar.NewReader(bzip2.NewReader(&data)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return packages.HostFailure("the channel's micromamba package has no such program; install micromamba")
		} else if err != nil {
			return err
		}
		if header.Name == "bin/"+tool {
			_, err := safefs.Save(dir, tool, archive, packages.MaxToolSize, true)
			return err
		}
	}
}

func (c channel) toolRecord(in *packages.Install) (record, error) {
	read, err := in.ToolSettings()
	if err != nil {
		return record{}, in.Failed(err)
	}
	listed, err := c.openListing(in)
	if err != nil {
		return record{}, err
	}
	defer listed.entry.Release()
	records, err := listed.records(tool)
	if err != nil {
		return record{}, err
	}
	limit, usable := gateway.Strictest(read.(*settings).Ages, tool, c.Sources[0]), map[string]record{}
	for _, r := range records {
		if r.SHA256 != "" && strings.HasSuffix(r.File, ".tar.bz2") && (r.Version == toolVersion || limit.Admits(r.published())) {
			usable[r.Version] = r
		}
	}
	if len(usable) == 0 {
		return record{}, packages.HostFailure("the conda channel has no micromamba for this system; install micromamba")
	}
	return usable[packages.ChooseVersion(slices.Collect(maps.Keys(usable)), toolVersion)], nil
}

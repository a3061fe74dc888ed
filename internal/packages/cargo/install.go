package cargo

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// usualFeatures are what programs expect of a crate that is named with none.
func usualFeatures(crate string) []string {
	return map[string][]string{"serde": {"derive"}, "clap": {"derive"}, "tokio": {"full"}, "uuid": {"v4"}}[crate]
}

// Lock gives a Cargo.toml.
func (Ecosystem) Lock(_ *packages.Install, specs []packages.Spec) (string, error) {
	dependencies := map[string]any{}
	for _, s := range specs {
		if s.Extras == nil {
			s.Extras = usualFeatures(s.Name)
		}
		dependencies[s.Name] = map[string]any{"version": caret(s.Version), "features": append([]string{}, s.Extras...)}
	}
	data, err := toml.Marshal(map[string]any{
		"package":      map[string]string{"name": "sandpit-environment", "version": "0.0.0", "edition": "2021"},
		"lib":          map[string]string{"path": "lib.rs"},
		"workspace":    map[string]any{},
		"dependencies": dependencies,
	})
	return string(data), err
}

const gatewayConfig = `[source.crates-io]
replace-with = "sandpit"
[source.sandpit]
registry = "sparse+` + gatewayAddress + `"
[resolver]
incompatible-rust-versions = "fallback"
`

func (Ecosystem) Install(in *packages.Install, manifest, dir string) (packages.Contents, error) {
	tool := in.Tools["cargo"]
	if tool == "" {
		return packages.Contents{}, packages.HostFailure("cannot install %s: this Rust has no cargo beside it; install cargo",
			packages.Brief(in.Specs))
	}
	scratch := filepath.Join(dir, "scratch")
	spec := packages.StepSpec{
		Target: dir, Online: true,
		Files: []sandbox.File{
			{Path: "Cargo.toml", Data: []byte(manifest)},
			{Path: "lib.rs"},
			{Path: ".cargo/config.toml", Data: []byte(gatewayConfig)},
		},
		Env: []string{
			"CARGO_HOME=" + in.Backend.Path(filepath.Join(scratch, "home")),
			"CARGO_TARGET_DIR=" + in.Backend.Path(filepath.Join(scratch, "target")),
			"RUSTC=" + in.Tool(), "CARGO_NET_RETRY=1", "CARGO_HTTP_MULTIPLEXING=false",
		},
	}
	progress.Report(in.Ctx, "Fetching %s", packages.Brief(in.Specs))
	var locked bytes.Buffer
	err := in.Step(spec, func(step *packages.Step) error {
		if _, err := step.Run("", tool, "fetch"); err != nil {
			return err
		}
		return step.Fetch(step.Ctx, step.Dirs.Workspace, "Cargo.lock", packages.MaxOutput, &locked)
	})
	if err != nil {
		return packages.Contents{}, err
	}
	// Build scripts and macros are packages' code. They run with no network, and
	// what they write is kept with just these crates.
	progress.Report(in.Ctx, "Compiling %s", packages.Brief(in.Specs))
	spec.Online, spec.Files = false, append(spec.Files, sandbox.File{Path: "Cargo.lock", Data: locked.Bytes()})
	var messages string
	err = in.Step(spec, func(step *packages.Step) (err error) {
		messages, err = step.Run("", tool, "build", "--release", "--frozen", "--message-format=json-render-diagnostics")
		return err
	})
	if err != nil {
		return packages.Contents{}, err
	}
	c, err := keepLibraries(dir, messages, locked.String())
	return c, errors.Join(err, safefs.RemoveAll(scratch))
}

func (Ecosystem) Diagnose(_ *packages.Install, output packages.Output) packages.Diagnosis {
	reason, _, _ := strings.Cut(output.After("error: "), " location searched")
	return packages.Diagnosis{Reason: reason}
}

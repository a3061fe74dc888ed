package cargo

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// The package whose dependencies are the environment.
const (
	rootName    = "sandpit-environment"
	rootVersion = "0.0.0"
)

// usualFeatures are what programs expect of a crate that is named with none.
func usualFeatures(crate string) []string {
	return map[string][]string{"serde": {"derive"}, "clap": {"derive"}, "tokio": {"full"}, "uuid": {"v4"}}[crate]
}

// Lock gives a Cargo.toml.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	registry, err := in.Gateway.Server(Kind.Name)
	if err != nil {
		return "", in.Failed(err)
	}
	dependencies := map[string]any{}
	for _, s := range specs {
		if s.Name, err = registry.(*server).spelling(in.Ctx, s.Name); err != nil {
			return "", in.Failed(err)
		} else if s.Origin == packages.Inferred && dependencies[s.Name] != nil {
			continue
		}
		if s.Extras == nil {
			s.Extras = usualFeatures(s.Name)
		}
		features := slices.DeleteFunc(append([]string{}, s.Extras...), func(name string) bool { return name == noDefaults })
		entry := map[string]any{"version": caret(s.Version), "features": features}
		if dependencies[s.Name] = entry; len(features) < len(s.Extras) {
			entry["default-features"] = false
		}
	}
	data, err := toml.Marshal(map[string]any{
		"package":      map[string]string{"name": rootName, "version": rootVersion, "edition": "2021"},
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
			{Path: manifestFile, Data: []byte(manifest)},
			{Path: "lib.rs"},
			{Path: ".cargo/config.toml", Data: []byte(gatewayConfig)},
		},
		Env: []string{
			"CARGO_HOME=" + in.Backend.Path(filepath.Join(scratch, "home")),
			"CARGO_TARGET_DIR=" + in.Backend.Path(filepath.Join(scratch, "target")),
			"RUSTC=" + in.Tool(), "CARGO_NET_RETRY=1", "CARGO_HTTP_MULTIPLEXING=false",
		},
	}
	if lock := in.Settings.(*settings).lock; lock.text != "" {
		// The environment's key covers it, by way of the settings'.
		spec.Files = append(spec.Files, sandbox.File{Path: lockFile, Data: []byte(lock.forEnvironment())})
	}
	progress.Report(in.Ctx, "Fetching %s", packages.Brief(in.Specs))
	var locked bytes.Buffer
	err := in.Step(spec, func(step *packages.Step) error {
		if _, err := step.Run("", tool, "fetch"); err != nil {
			return err
		}
		return step.Fetch(step.Ctx, step.Dirs.Workspace, lockFile, packages.MaxOutput, &locked)
	})
	if err != nil {
		return packages.Contents{}, err
	}
	// Build scripts and macros are packages' code. They run with no network, and
	// what they write is kept with just these crates.
	progress.Report(in.Ctx, "Compiling %s", packages.Brief(in.Specs))
	spec.Online, spec.Files = false, append(spec.Files, sandbox.File{Path: lockFile, Data: locked.Bytes()})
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
	d := packages.Diagnosis{Reason: reason}
	if output.Says("failed to parse lock file") {
		place, _, _ := strings.Cut(output.After("TOML parse error at "), ",")
		d.Cause = "Cargo.lock is not valid: " + cmp.Or(place, output.After("Caused by:"))
	} else if output.Says("changed between lock files") {
		d.Cause = strings.TrimSuffix(reason, " changed between lock files") + " differs between Cargo.lock and the registry"
	} else if missing := packages.MissingFromSystem(output.Text); missing != "" {
		d.Cause = "a crate did not build: " + missing
	}
	return d
}

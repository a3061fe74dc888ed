package cargo

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ packages.CommandBuilder = Ecosystem{}

// BuildCommands builds crates' binaries, each with versions of its own.
func (Ecosystem) BuildCommands(in *packages.Install, specs []packages.Spec, dir string) (c packages.Contents, err error) {
	if in.Tools["cargo"] == "" {
		return c, packages.HostFailure("cannot install %s: this Rust has no cargo beside it; install cargo",
			packages.Brief(specs))
	}
	c.Packages = map[string]string{}
	// Every download comes before any package's code runs, since that can change Cargo's folder.
	for _, s := range specs {
		if c.Packages[s.Name], err = fetchCommand(in, s, dir); err != nil {
			return c, err
		}
	}
	for _, s := range specs {
		progress.Report(in.Ctx, "Compiling %s", s)
		err = in.Step(commandStep(in, dir), func(step *packages.Step) error {
			_, err := step.Run("", in.Tools["cargo"], "install", "--config", ".cargo/config.toml", "--offline", "--no-track",
				"--root", in.Backend.Path(dir), "--version", "="+c.Packages[s.Name],
				"--features", strings.Join(s.Extras, ","), s.Name)
			return err
		})
		if failure, ok := errors.AsType[*packages.Error](err); ok && strings.Contains(failure.Output, "nothing to install") {
			return c, packages.Failure("cannot install %s: it is a library, and other languages get only a crate's commands; "+
				"use it in language rust", s.Name)
		} else if err != nil {
			return c, err
		}
	}
	return c, safefs.RemoveAll(filepath.Join(dir, "scratch"))
}

func commandStep(in *packages.Install, dir string) packages.StepSpec {
	scratch := func(name string) string { return in.Backend.Path(filepath.Join(dir, "scratch", name)) }
	return packages.StepSpec{
		Target: dir, Files: []sandbox.File{{Path: ".cargo/config.toml", Data: []byte(gatewayConfig)}},
		Env: []string{
			"CARGO_HOME=" + scratch("home"), "CARGO_TARGET_DIR=" + scratch("target"), "RUSTC=" + in.Tool(),
			"CARGO_NET_RETRY=1", "CARGO_HTTP_MULTIPLEXING=false",
		},
	}
}

// fetchCommand downloads a crate and what it needs, which "cargo install" cannot do without building them.
func fetchCommand(in *packages.Install, s packages.Spec, dir string) (version string, err error) {
	progress.Report(in.Ctx, "Fetching %s", s)
	if hasNoOperator(s.Version) && s.ExactVersion() != "" {
		s.Version = "=" + s.Version
	}
	manifest := fmt.Appendf(nil, "package = { name = 'sandpit-environment', version = '0.0.0', edition = '2021' }\n"+
		"lib.path = 'lib.rs'\ndependencies.%s = { version = %q, features = %s }\n",
		s.Name, caret(s.Version), packages.Encode(append([]string{}, s.Extras...)))
	spec := commandStep(in, dir)
	spec.Online = true
	spec.Files = append(spec.Files, sandbox.File{Path: "Cargo.toml", Data: manifest}, sandbox.File{Path: "lib.rs"})
	var locked bytes.Buffer
	err = in.Step(spec, func(step *packages.Step) error {
		if _, err := step.Run("", in.Tools["cargo"], "fetch"); err != nil {
			return err
		}
		return step.Fetch(step.Ctx, step.Dirs.Workspace, "Cargo.lock", packages.MaxOutput, &locked)
	})
	if err != nil {
		return "", err
	}
	var lock struct {
		Package []struct{ Name, Version string }
	}
	_, err = toml.Decode(locked.String(), &lock)
	// The lock is in order of version, and a crate can only depend on an older release of itself.
	for _, p := range lock.Package {
		if p.Name == s.Name {
			version = p.Version
		}
	}
	return version, err
}

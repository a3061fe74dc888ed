package deno

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Lock gives the specs to fetch. An import with no version takes the declared one, or the session's.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	specs = slices.Clone(specs)
	for i, s := range specs {
		declares := func(other packages.Spec) bool {
			return other.ID() == s.ID() && other.Origin == packages.Declared && other.Version != ""
		}
		if at := slices.IndexFunc(specs, declares); s.Version == "" && at >= 0 {
			s.Version = specs[at].Version
		}
		// A program may import two versions of a package, but declare only one.
		if version, err := in.PinnedVersion(s); err == nil {
			s.Version = version
		} else if s.Origin == packages.Declared {
			return "", err
		}
		specs[i] = s
	}
	return string(packages.Encode(packages.Canonical(specs))), nil
}

func (Ecosystem) Install(in *packages.Install, lock, dir string) (packages.Contents, error) {
	specs, err := in.DecodeSpecs(lock)
	if err != nil {
		return packages.Contents{}, err
	}
	certificate, err := in.Gateway.Certificate()
	if err != nil {
		return packages.Contents{}, err
	}
	// "deno install" fetches all that a named package exports, and "deno cache" what an import needs.
	whole, imports := map[string]string{}, []string{}
	for i, s := range specs {
		switch specifier := s.Kind.Name + ":" + s.String(); {
		case s.Kind == urlKind:
			imports = append(imports, s.Name)
		case s.Kind == npm.Kind, s.Origin == packages.Declared:
			whole[fmt.Sprint("package", i)] = specifier
		default:
			imports = append(imports, specifier)
		}
	}
	progress.Report(in.Ctx, "Installing %s", packages.Brief(specs))
	config := map[string]any{"imports": whole, "lock": false, "nodeModulesDir": "none", "minimumDependencyAge": 0}
	if newest := settingsOf(in.Query).cutoff().Time(); !newest.IsZero() {
		config["minimumDependencyAge"] = map[string]any{
			"age": newest.UTC().Format(time.RFC3339), "exclude": settingsOf(in.Query).exempt(),
		}
	}
	spec := packages.StepSpec{
		Target: dir, Online: true,
		Files: []sandbox.File{{Path: "gateway.pem", Data: certificate}, {Path: "deno.json", Data: packages.Encode(config)}},
		Env: []string{
			"DENO_DIR=" + in.Backend.Path(dir), "DENO_CERT=gateway.pem", "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PROMPT=1",
			"NPM_CONFIG_REGISTRY=" + npm.Address, "JSR_URL=" + jsrAddress,
		},
	}
	err = in.Step(spec, func(step *packages.Step) (err error) {
		// The gateway decides which hosts serve imports.
		if len(whole) > 0 {
			_, err = step.Run("", in.Tool(), "install", "--allow-import")
		}
		if len(imports) > 0 && err == nil {
			_, err = step.Run("", append([]string{in.Tool(), "cache", "--allow-import"}, imports...)...)
		}
		return err
	})
	if err != nil {
		return packages.Contents{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return packages.Contents{}, err
	}
	defer root.Close()
	c := packages.Contents{Packages: map[string]string{}}
	if err := errors.Join(rehomeNPM(root, &c), rehomeJSR(root, &c), dropDatabases(root)); err != nil {
		return c, err
	}
	for _, s := range specs {
		folder := path.Join(npmFolder, s.Name, c.Packages[s.Name])
		if s.Kind == npm.Kind && npm.NeedsBuild(root, folder) {
			return c, packages.Failure("cannot install %s: it needs an install script to build native code, "+
				"and Sandpit runs none on Deno; use the language javascript or typescript", s.Name)
		}
	}
	return c, nil
}

func (Ecosystem) Diagnose(in *packages.Install, output packages.Output) packages.Diagnosis {
	d := packages.Diagnosis{Reason: output.After("error: ")}
	if refused := in.Gateway.Refused(); len(refused) > 0 || output.Says("Requires import access") {
		d.Unreachable = "a module comes from a host that is not listed; the operator can add it with --import-host " +
			strings.Join(refused, " ")
	}
	if output.Says("minimum dependency date") {
		d.Cause = "Deno installs no version that is less than a day old; choose an earlier one"
		if setting := settingsOf(in.Query).cutoff().Setting; setting != "" {
			d.Cause = "the setting " + setting + " leaves out that version; choose an earlier one"
		}
	}
	return d
}

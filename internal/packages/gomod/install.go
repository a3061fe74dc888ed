package gomod

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
)

const moduleLine = "module main\n"

func baseEnv(more ...string) []string {
	return append([]string{"GOVCS=*:off", "GOTOOLCHAIN=local", "GOWORK=off", "GOENV=off"}, more...)
}

// Lock leaves the choice of versions to install, as Go must download a module to know what it holds.
func (Ecosystem) Lock(_ *packages.Install, specs []packages.Spec) (string, error) {
	return string(packages.Encode(specs)), nil
}

func (Ecosystem) Install(in *packages.Install, lock, dir string) (packages.Contents, error) {
	specs, err := in.DecodeSpecs(lock)
	if err != nil {
		return packages.Contents{}, err
	}
	// Logins or certificates that cannot be read are better reported here than by the go command.
	if _, err := in.Gateway.Server(Kind.Name); err != nil {
		return packages.Contents{}, in.Failed(err)
	}
	progress.Report(in.Ctx, "Installing %s", packages.Brief(specs))
	env := baseEnv("GOMODCACHE="+in.Backend.Path(filepath.Join(dir, "modules")), "GOFLAGS=-mod=mod -modcacherw -buildvcs=false")
	spec := packages.StepSpec{Target: dir, Online: true, Env: append(env, settingsOf(in.Query).env...)}
	err = in.Step(spec, func(step *packages.Step) error {
		for _, args := range downloadCommands(specs, in.Warming) {
			problems, err := step.Run(in.Backend.Path(dir), append([]string{in.Tool()}, args...)...)
			if err != nil {
				return err
			}
			if !in.Warming && slices.ContainsFunc(strings.Split(problems, "\n"), stopsInstall) {
				return in.InstallerError("go: "+strings.TrimSpace(problems), 1)
			}
		}
		return nil
	})
	if err != nil {
		return packages.Contents{}, err
	}
	return readContents(dir)
}

// downloadCommands gives the go command's arguments for each run. A warmed module gets all its packages' needs.
func downloadCommands(specs []packages.Spec, warming bool) [][]string {
	var named, imported []string
	for _, s := range specs {
		if s.Origin != packages.Declared {
			imported = append(imported, s.Name)
			continue
		}
		if named = append(named, s.String()); warming {
			imported = append(imported, s.Name+"/...")
		}
	}
	commands := [][]string{{"mod", "init", "main"}}
	if len(named) > 0 {
		commands = append(commands, append([]string{"get"}, named...))
	}
	if len(imported) > 0 {
		// Unlike "go get", this adds the missing modules and upgrades none that was named.
		list := []string{"list", "-e", "-deps", "-f", "{{with .Error}}{{println .Err}}{{end}}"}
		commands = append(commands, append(list, imported...))
	}
	return commands
}

// stopsInstall reads a line of "go list". A package that its module lacks is the compiler's to report.
func stopsInstall(problem string) bool {
	lacksPackage := packages.NewOutput(problem).Says("does not contain package", "build constraints exclude")
	return !lacksPackage && strings.TrimSpace(problem) != ""
}

// readContents lists the modules that Go chose, and makes sure that there is a go.sum.
func readContents(dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	data, err := safefs.ReadFile(dir, "go.mod", packages.MaxManifest)
	if err != nil {
		return c, err
	}
	file, err := modfile.ParseLax("go.mod", data, nil)
	if err != nil {
		return c, err
	}
	for _, require := range file.Require {
		c.Packages[require.Mod.Path] = require.Mod.Version
	}
	sums, _ := safefs.ReadFile(dir, "go.sum", packages.MaxOutput)
	return c, packages.Save(dir, "go.sum", sums)
}

func (Ecosystem) Diagnose(_ *packages.Install, output packages.Output) packages.Diagnosis {
	// Go reports its downloads in the same form as its errors, and first.
	last := packages.NewOutput(output.Text[max(0, strings.LastIndex(output.Text, "go: ")):])
	return packages.Diagnosis{
		OutsideIndex: output.Says("GOVCS disallows"),
		Reason:       cmp.Or(output.After("error: "), last.After("go: ")),
	}
}

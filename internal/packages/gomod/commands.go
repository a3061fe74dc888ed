package gomod

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ packages.CommandBuilder = Ecosystem{}

// BuildCommands builds main packages. As with "go install", each has the versions that its own module asks for.
func (Ecosystem) BuildCommands(in *packages.Install, specs []packages.Spec, dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	scratch := func(name string) string { return in.Backend.Path(filepath.Join(dir, "scratch", name)) }
	modFile := func(i int) string { return "-modfile=" + in.Backend.Path(filepath.Join(dir, strconv.Itoa(i)+".mod")) }
	env := baseEnv("GOMODCACHE="+scratch("modules"), "GOCACHE="+scratch("cache"), "GOFLAGS=-mod=mod -modcacherw -buildvcs=false")
	spec := packages.StepSpec{Target: dir, Online: true, Env: append(env, settingsOf(in.Query).env...)}
	spec.Files = []sandbox.File{{Path: "go.mod", Data: []byte(moduleLine)}}
	progress.Report(in.Ctx, "Fetching %s", packages.Brief(specs))
	err := in.Step(spec, func(step *packages.Step) error {
		for i, s := range specs {
			if _, err := step.Run("", in.Tool(), "mod", "init", modFile(i), "main"); err != nil {
				return err
			}
			if _, err := step.Run("", in.Tool(), "get", modFile(i), s.String()); err != nil {
				return err
			}
			const format = "{{.Name}} {{with .Module}}{{.Version}}{{end}}"
			listed, err := step.Run("", in.Tool(), "list", modFile(i), "-e", "-f", format, s.Name)
			if err != nil {
				return err
			}
			name, version, _ := strings.Cut(strings.TrimSpace(listed), " ")
			if c.Packages[s.Name] = version; name != "main" {
				return packages.Failure("cannot install %s: it is not a main package, and other languages get only "+
					"Go's commands; name one, such as %[1]s/cmd/NAME, or import it in language go", s.Name)
			}
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	progress.Report(in.Ctx, "Compiling %s", packages.Brief(specs))
	spec.Online, spec.Env = false, append(spec.Env, "GOPROXY=off", "GOBIN="+in.Backend.Path(filepath.Join(dir, "bin")))
	err = in.Step(spec, func(step *packages.Step) (err error) {
		for i := 0; i < len(specs) && err == nil; i++ {
			_, err = step.Run("", in.Tool(), "install", modFile(i), "-trimpath", "-ldflags=-s -w", specs[i].Name)
		}
		return err
	})
	return c, errors.Join(err, safefs.RemoveAll(filepath.Join(dir, "scratch")))
}

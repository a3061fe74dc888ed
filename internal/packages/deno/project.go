package deno

import (
	"errors"
	"iter"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/text"
)

const configFile = "deno.json"

var settingsFile = packages.SettingsFile{
	Name: configFile, Alternative: "deno.jsonc",
	Words: []string{`"minimumDependencyAge"`, `"import`, `"workspace"`, `"links"`, `"patch"`},
}

func (Ecosystem) ReadProject(p *packages.Project, need packages.Need) {
	npm.Ecosystem{}.ReadProject(p, need)
	if p.Take(need, settingsFile); p.Text(configFile) != "" {
		npm.ReadMembers(p, need)
	}
}

func (s *settings) With(p packages.Project) (packages.Settings, error) {
	own := *s
	return &own, own.addProject(p)
}

func (s *settings) SameFor(ids iter.Seq[string], operators packages.Settings) bool {
	for id := range ids {
		if s.WhyBarred(strings.TrimPrefix(id, "jsr:")) != "" {
			return false
		}
	}
	rest, operator := *s, operators.(*settings)
	rest.Barred = operator.Barred
	return rest.Key() == operator.Key()
}

// addProject applies a request's .npmrc, package.json and deno.json.
func (s *settings) addProject(project packages.Project) error {
	// A program's Deno resolves its imports again, and reads no package.json.
	refuseAll := func(string) bool { return true }
	if _, err := s.AddPackageJSON(project, refuseAll, "and Sandpit applies no overrides on Deno"); err != nil {
		return err
	}
	if err := s.AddNpmrc(project); err != nil || project.Text(configFile) == "" {
		return err
	}
	var config struct {
		MinimumDependencyAge, Workspace any
		Links, Patch                    []any
	}
	if err := npm.DecodeJSON(configFile, string(text.PlainJSON(project.Text(configFile))), &config); err != nil {
		return err
	} else if len(config.Links)+len(config.Patch) > 0 {
		return errors.New("deno.json links packages to folders, and path dependencies are refused; import them by their paths")
	}
	if config.Workspace != nil {
		s.BarMembers(project)
	}
	return s.addMinimumAge(config.MinimumDependencyAge)
}

// Warnings names the request's lock files. A program's Deno resolves its imports again, and reads none.
func (Ecosystem) Warnings(need packages.Need) []string {
	return npm.LockWarnings(need, "Sandpit reads no lock file on Deno; to fix a version, name it in dependencies")
}

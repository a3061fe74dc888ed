package deps

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A Project is a request's own package settings. The zero value has none.
type Project struct {
	settings registry.Project
	// unread says what is wrong with a file, which matters only once a package of its kind is wanted.
	unread map[settingsFile]error
}

type settingsFile struct{ kind, name string }

// Project gathers the call's settings over the session's earlier ones. It takes
// those of every kind, since a session's languages share their files.
func (n Need) Project() Project {
	p := Project{settings: n.Earlier.settings, unread: map[settingsFile]error{}}
	maps.Copy(p.unread, n.Earlier.unread)
	// Where all the request's files lie in one folder, that folder is the project, unless it is the top's .cargo.
	folder := n.commonFolder()
	if folder == ".cargo" {
		folder = "."
	}
	// take reads a file, if it has any of the words that settings have.
	take := func(kind string, into *string, name string, words ...string) {
		content, found, err := n.read(path.Join(folder, name))
		if !found {
			return
		}
		*into = ""
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(content, word) }) {
			*into = content
		}
		if isTOML := kind == kindPyPI || kind == kindCargo; isTOML && checkNesting(*into) != nil {
			*into, err = "", badSpec("%s is too complex to read its package settings from; send a shorter one", name)
		}
		if delete(p.unread, settingsFile{kind, name}); err != nil {
			p.unread[settingsFile{kind, name}] = err
		}
	}
	own := &p.settings
	if strings.Contains(n.Script, "tool") {
		own.Script = n.Script
	}
	take(kindPyPI, &own.UV, "uv.toml", "=")
	take(kindPyPI, &own.PyProject, "pyproject.toml", "tool.uv", "[tool]", "tool.poetry", "pdm.source", " @", "@ ", "@git+", "@http", "@file:")
	take(kindPyPI, &own.Pipfile, "Pipfile", "=")
	requirements := path.Join(folder, requirementsFile)
	if _, found, _ := n.read(requirements); found {
		// What is wrong with it is reported with its packages.
		lines, _ := n.requirementLines(requirements)
		own.Requirements = slices.DeleteFunc(lines, func(line registry.Requirement) bool { return line.Role == registry.Wanted })
	}
	take(kindNPM, &own.Npmrc, ".npmrc", "=", "offline")
	take(kindNPM, &own.PackageJSON, "package.json", `"overrides"`, `"workspaces"`, `"optionalDependencies"`)
	for _, name := range []string{"deno.jsonc", "deno.json"} {
		take(kindDeno, &own.Deno, name, `"minimumDependencyAge"`, `"import`, `"workspace"`, `"links"`, `"patch"`)
	}
	if own.PackageJSON+own.Deno != "" {
		own.Members = n.members(own.Members)
	}
	own.AddsCrates = n.Runtime.Language.Packages == kindCargo && len(n.Declared) > 0
	take(kindCargo, &own.Cargo, ".cargo/config.toml", "=")
	take(kindCargo, &own.Cargo, ".cargo/config", "=")
	return p
}

// commonFolder gives the deepest folder that holds all the request's files but its program.
func (n Need) commonFolder() string {
	files := n.files()
	if len(files) < 2 {
		return "."
	}
	folder := path.Dir(path.Clean(files[1].Path))
	for _, file := range files[2:] {
		for folder != "." && !strings.HasPrefix(path.Clean(file.Path), folder+"/") {
			folder = path.Dir(folder)
		}
	}
	return folder
}

func (p Project) empty() bool { return p.settings.Empty() && len(p.unread) == 0 }

// settingsFor gives what the operator has told a target's tools, with what the request adds.
func (m *Manager) settingsFor(t target, p Project) (*registry.Settings, error) {
	for file, err := range p.unread {
		if file.kind == t.kind || file.kind == kindNPM && t.kind == kindDeno {
			return nil, err
		}
	}
	settings, err := m.reader.Read(t.kind, t.Root)
	if err != nil {
		return nil, hostFailure("nothing is installed while this host's package settings are in error: %v", err)
	}
	if settings, err = settings.With(p.settings); err != nil {
		return nil, badSpec("%v", err)
	}
	return settings, nil
}

// writable says whether programs can change a file of the host's.
func (m *Manager) writable(file string) bool {
	folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
	real, _ := filepath.EvalSymlinks(file)
	return slices.ContainsFunc(m.options.Writable, func(dir string) bool {
		dir, err := filepath.EvalSymlinks(dir)
		return err == nil && (sandbox.Within(folder, dir) || sandbox.Within(real, dir))
	})
}

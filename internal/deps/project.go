package deps

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A project is a request's own package settings. What is wrong with them matters only once a package is wanted.
type project struct {
	registry.Project
	err error
}

// project gathers the request's settings. A session keeps those of its earlier calls, as it keeps their files.
func (n Need) project() (p project) {
	if n.Pin != nil {
		p.Project = n.Pin.project.Project
	}
	// take reads a file, if it has any of the words that settings have.
	take := func(into *string, name string, words ...string) {
		content, found, err := n.read(name)
		if !found {
			return
		}
		*into = ""
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(content, word) }) {
			*into = content
		}
		if err == nil && !strings.Contains(name, "npmrc") && !strings.Contains(name, ".json") {
			err = within(name, checkNesting(*into))
		}
		p.err = errors.Join(p.err, err)
	}
	kind := n.Runtime.Language.Packages
	if kind == kindPyPI || kind == kindMixed {
		if strings.Contains(n.Script, "tool") {
			p.Script = n.Script
		}
		take(&p.UV, "uv.toml", "=")
		take(&p.PyProject, "pyproject.toml", "tool.uv", "[tool]", "poetry.source", "pdm.source")
		if lines, _ := n.requirementLines(); lines != nil {
			p.Requirements = slices.DeleteFunc(lines, func(line registry.Requirement) bool { return line.Role == registry.Wanted })
		}
	}
	if kind == kindNPM || kind == kindDeno || kind == kindMixed {
		take(&p.Npmrc, ".npmrc", "=", "offline")
	}
	if kind == kindDeno {
		take(&p.Deno, "deno.jsonc", "minimumDependencyAge")
		take(&p.Deno, "deno.json", "minimumDependencyAge")
	}
	if kind == kindCargo {
		take(&p.Cargo, ".cargo/config.toml", "=")
		take(&p.Cargo, ".cargo/config", "=")
	}
	return p
}

// settingsFor gives what the operator has told a target's tools, with what the request adds.
func (m *Manager) settingsFor(t target, p project) (*registry.Settings, error) {
	if p.err != nil {
		return nil, p.err
	}
	settings, err := m.reader.Read(t.kind, t.Root)
	if err != nil {
		return nil, hostFailure("nothing is installed while this host's package settings are in error: %v", err)
	}
	if settings, err = settings.With(p.Project); err != nil {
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

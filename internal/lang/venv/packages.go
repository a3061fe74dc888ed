package venv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Packages are what a sandbox needs, besides variables, to use installed packages.
type Packages struct {
	// site is the host's folder of the Python packages, and home holds the files that they expect in the home folder.
	site  string
	home  []sandbox.File
	links packages.Links
}

// PackagesOf takes nil for no packages. What it returns does not hold them in the cache.
func PackagesOf(installed *packages.Environment) Packages {
	if installed == nil {
		return Packages{}
	}
	return Packages{installed.PythonSite(), installed.Home, installed.Links}
}

// Link makes the packages the environment's.
func (v *Venv) Link(backend sandbox.Backend, p Packages) error { return v.showSite(backend, p.site) }

// Show is Link, and also puts the packages' files in the home folder and their links in the working folder.
func (v *Venv) Show(backend sandbox.Backend, p Packages) error {
	return cmp.Or(v.Link(backend, p), v.box.Put(v.box.Dirs.Home, p.home), v.showLinks(p.links))
}

// showLinks leads them through one more link. When a session's packages grow, to replace that moves them all.
func (v *Venv) showLinks(links packages.Links) error {
	if links.Root == "" || links.Root == v.linked {
		return nil
	}
	v.linked = links.Root
	files := make([]sandbox.File, len(links.Paths))
	for i, name := range links.Paths {
		files[i] = sandbox.File{Path: name, Data: []byte(v.dir("linked", name)), Link: true, Optional: true}
	}
	return cmp.Or(v.box.Put(v.dir(), []sandbox.File{link("linked", links.Root)}), v.box.Put(v.box.Dirs.Workspace, files))
}

// PackageEnv returns the variables that show installed packages, which may be nil, to a program that would otherwise have base.
func PackageEnv(base []string, installed *packages.Environment) (env []string) {
	if installed == nil {
		return nil
	}
	for _, entry := range installed.Env {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "NODE_PATH", "CLASSPATH":
			entry = join(name, ":", value, lookup(base, name))
		case "NODE_OPTIONS":
			entry = join(name, " ", value, lookup(base, name))
		}
		env = append(env, entry)
	}
	if len(installed.Bin)+len(installed.LastBin) == 0 {
		return env
	}
	search := []string{cmp.Or(lookup(base, "PATH"), defaultPath)}
	return append(env, join("PATH", ":", slices.Concat(installed.Bin, search, installed.LastBin)...))
}

// Changes returns the variables to set in a process that has before, for it to have after.
func Changes(before, after []string) (env []string) {
	for _, entry := range after {
		if name, value, _ := strings.Cut(entry, "="); value == lookup(after, name) && value != lookup(before, name) {
			env = append(env, entry)
		}
	}
	return env
}

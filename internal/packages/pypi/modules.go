package pypi

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// Plan installs what a program names before its imports are taken for
// projects. A named package may provide a module under any name, and a
// stranger's project of that name must not be installed beside it.
func (e Ecosystem) Plan(plan *packages.Plan, specs []packages.Spec) error {
	isInferred := func(s packages.Spec) bool { return s.Origin == packages.Inferred }
	if !slices.ContainsFunc(specs, isInferred) {
		return plan.Add(specs)
	}
	project, _ := readListed(plan.Need, plan.Need.Project())
	isOwn := func(s packages.Spec) bool { return isInferred(s) && s.Name == project.ownName() }
	if slices.ContainsFunc(specs, isOwn) {
		specs = slices.DeleteFunc(specs, isOwn)
		plan.Environment.Warnings = []string{project.ownName() + " is the project's own name, so it was not taken from an index"}
	}
	named := slices.DeleteFunc(slices.Clone(specs), func(s packages.Spec) bool { return s.Origin != packages.Declared })
	first := plan.Fork()
	defer first.Environment.Release()
	if err := first.Add(named); err != nil {
		return err
	}
	if first.Environment.Key != "" {
		lacking := importedProjects(slices.DeleteFunc(slices.Clone(plan.Need.Imports), first.Environment.Provides), nil)
		isProvided := func(s packages.Spec) bool { return isInferred(s) && !slices.ContainsFunc(lacking, s.Same) }
		specs = slices.DeleteFunc(specs, isProvided)
	}
	plan.Environment.Installed = first.Environment.Installed
	return plan.Add(specs)
}

func (Ecosystem) Provides(p *packages.Part, module string) bool {
	return slices.ContainsFunc(p.Modules, func(have string) bool {
		return strings.HasPrefix(module+".", have+".") || strings.HasPrefix(have, module+".")
	})
}

// listModules gives the modules in a folder. For a namespace package, which other projects share, it gives those inside.
func listModules(site fs.FS, dir string) (modules []string) {
	entries, _ := fs.ReadDir(site, dir)
	for _, entry := range entries {
		stem, _, _ := strings.Cut(entry.Name(), ".")
		file := path.Join(dir, entry.Name())
		isModule := slices.Contains([]string{".py", ".so", ".pyd"}, path.Ext(file))
		if entry.IsDir() && stem == entry.Name() {
			_, err := fs.Stat(site, file+"/__init__.py")
			if isModule = err == nil; !isModule && strings.Count(file, "/") < 2 && stem != "__pycache__" {
				modules = append(modules, listModules(site, file)...)
			}
		}
		if isModule {
			modules = append(modules, strings.ReplaceAll(path.Join(dir, stem), "/", "."))
		}
	}
	return modules
}

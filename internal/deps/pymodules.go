package deps

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// resolvePython installs what a program names before its imports are taken for
// projects. A named package may provide a module under any name, and a
// stranger's project of that name must not be installed beside it.
func (m *Manager) resolvePython(ctx context.Context, e *Environment, need Need, specs []spec) error {
	named := slices.DeleteFunc(slices.Clone(specs), func(s spec) bool { return s.Origin != declared })
	if slices.ContainsFunc(specs, func(s spec) bool { return s.Origin == inferred }) {
		first := Environment{project: e.project}
		defer first.Release()
		if err := m.resolveFor(ctx, &first, need.Runtime, named, need.Pin); err != nil {
			return err
		}
		for _, p := range first.parts {
			lacking := pythonImports(slices.DeleteFunc(slices.Clone(need.Imports), p.provides), nil)
			specs = slices.DeleteFunc(specs, func(s spec) bool { return s.Origin == inferred && !slices.ContainsFunc(lacking, s.same) })
		}
		e.Installed = first.Installed
	}
	return m.resolveFor(ctx, e, need.Runtime, specs, need.Pin)
}

func (p *part) provides(module string) bool {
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

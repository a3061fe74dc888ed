package cargo

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/safefs"
)

func libraryName(crate string) string { return strings.ReplaceAll(crate, "-", "_") }

// An artifact is Cargo's message about one compiled target.
type artifact struct {
	Package   string `json:"package_id"`
	Filenames []string
	Target    struct {
		Name string
		Kind []string
	}
	Profile struct {
		Optimisation string `json:"opt_level"`
	}
}

// is reads both forms of a package id: "SOURCE#NAME@VERSION" and "NAME VERSION (SOURCE)".
func (a artifact) is(name, version string) bool {
	return strings.HasSuffix(a.Package, "#"+name+"@"+version) || strings.HasPrefix(a.Package, name+" "+version+" ")
}

// keepLibraries saves the compiled crates in "deps", and notes which are the program's own dependencies.
func keepLibraries(dir, messages, cargoLock string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}, Libraries: map[string]string{}}
	var lock struct {
		Package []struct {
			Name, Version, Source string
			Dependencies          []string
		}
	}
	if _, err := toml.Decode(cargoLock, &lock); err != nil {
		return c, err
	}
	var direct []string
	for _, p := range lock.Package {
		if p.Source == "" {
			direct = p.Dependencies
		}
	}
	for line := range strings.Lines(messages) {
		var a artifact
		if json.Unmarshal([]byte(line), &a) != nil || len(a.Filenames) == 0 || slices.Contains(a.Target.Kind, "custom-build") {
			continue
		}
		file := a.Filenames[max(0, slices.IndexFunc(a.Filenames, func(f string) bool { return path.Ext(f) == ".rlib" }))]
		for _, p := range lock.Package {
			if !a.is(p.Name, p.Version) || p.Source == "" {
				continue
			}
			isDirect := slices.Contains(direct, p.Name) || slices.Contains(direct, p.Name+" "+p.Version)
			if isDirect || c.Packages[p.Name] == "" {
				c.Packages[p.Name] = p.Version
			}
			// A crate that a macro uses too is compiled a second time, unoptimised.
			if isDirect && (a.Profile.Optimisation != "0" || slices.Contains(a.Target.Kind, "proc-macro")) {
				c.Libraries[libraryName(a.Target.Name)] = path.Base(filepath.ToSlash(file))
			}
		}
	}
	return c, gatherLibraries(dir)
}

// gatherLibraries copies what rustc links, wherever this Cargo's layout has it.
func gatherLibraries(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll("deps"); err != nil {
		return err
	}
	for name, info := range safefs.Walk(root, "scratch/target", func(string, fs.FileInfo) bool { return true }) {
		if !info.Mode().IsRegular() || !slices.Contains([]string{".rlib", ".rmeta", ".so", ".dylib", ".dll"}, path.Ext(name)) {
			continue
		}
		file, _, err := safefs.Open(root, name)
		if err != nil {
			return err
		}
		_, err = safefs.Save(dir, "deps/"+path.Base(name), file, packages.MaxToolSize, false)
		if file.Close(); err != nil {
			return err
		}
	}
	return nil
}

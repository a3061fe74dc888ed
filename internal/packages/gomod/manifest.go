package gomod

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// ReadManifests reads go.mod.
func (Ecosystem) ReadManifests(need packages.Need) ([]packages.Spec, error) {
	file, err := readGoMod(need)
	if file == nil {
		return nil, err
	}
	if len(file.Replace) > 0 {
		return nil, packages.BadSpec("go.mod: replace is refused, since a dependency is a module and a version; remove it")
	}
	var texts []string
	for _, require := range file.Require {
		texts = append(texts, require.Mod.String())
	}
	specs, err := packages.ParseSpecs(Ecosystem{}, texts)
	return specs, packages.ErrorIn("go.mod", err)
}

// readGoMod gives the request's go.mod, or nil.
func readGoMod(need packages.Need) (*modfile.File, error) {
	content, found, err := need.Read("go.mod")
	if !found || err != nil {
		return nil, err
	}
	file, err := modfile.Parse("go.mod", []byte(content), nil)
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return nil, packages.BadSpec("%s", first)
	}
	return file, nil
}

// vendors says that the go command will take every module from the request's vendor folder.
func vendors(need packages.Need) bool {
	listsVendored := func(f sandbox.File) bool { return path.Clean(f.Path) == "vendor/modules.txt" }
	return len(need.Declared) == 0 && slices.ContainsFunc(need.Files(), listsVendored)
}

// workspaceModules gives the paths of the modules that the request's go.work takes from folders.
// What is wrong with that file is for the build to say.
func workspaceModules(need packages.Need) (paths []string) {
	content, found, _ := need.Read("go.work")
	if !found {
		return nil
	}
	work, err := modfile.ParseWork("go.work", []byte(content), nil)
	if err != nil {
		return nil
	}
	used := map[string]bool{}
	for _, use := range work.Use {
		used[path.Join(use.Path, "go.mod")] = true
	}
	for _, file := range need.Files() {
		if name := path.Clean(file.Path); used[name] && name != "go.mod" {
			paths = append(paths, modfile.ModulePath(file.Data))
		}
	}
	for _, replace := range work.Replace {
		if replace.New.Version == "" {
			paths = append(paths, replace.Old.Path)
		}
	}
	return paths[:min(len(paths), packages.MaxSpecs)]
}

// checkChoices fails where the request's go.mod or go.sum rules out what was installed.
func checkChoices(need packages.Need, e *packages.Environment) error {
	if own, _ := readGoMod(need); own != nil {
		for _, excluded := range own.Exclude {
			if e.Packages[excluded.Mod.Path] == excluded.Mod.Version {
				return packages.Failure("go.mod excludes %s, which is the version that Go chose; require another one",
					excluded.Mod)
			}
		}
	}
	content, found, err := need.ReadLock("go.sum")
	if !found || err != nil {
		return err
	}
	expected, err := goSums(content)
	if err != nil {
		return err
	}
	installed, _ := goSums(string(e.Files[1].Data)) // Go wrote it.
	for version, sum := range installed {
		if want := expected[version]; want != "" && want != sum {
			return packages.Failure("the module proxy's %s does not match its checksum in go.sum; check GOPROXY and go.sum",
				version)
		}
	}
	return nil
}

// goSums gives the checksums in a go.sum, by MODULE@VERSION.
func goSums(content string) (map[string]string, error) {
	sums := map[string]string{}
	for i, line := range strings.Split(content, "\n") {
		if fields := strings.Fields(line); len(fields) != 0 && len(fields) != 3 {
			return nil, packages.BadSpec("go.sum:%d: a line must have a module, a version and a checksum", i+1)
		} else if len(fields) == 3 && strings.HasPrefix(fields[2], "h1:") {
			sums[fields[0]+"@"+fields[1]] = fields[2]
		}
	}
	return sums, nil
}

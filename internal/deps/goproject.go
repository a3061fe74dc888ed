package deps

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// vendors says that the go command will take every module from the request's vendor folder.
func (n Need) vendors() bool {
	return len(n.Declared) == 0 && slices.ContainsFunc(n.files(), func(f sandbox.File) bool { return path.Clean(f.Path) == "vendor/modules.txt" })
}

// workspaceModules gives the paths of the modules that the request's go.work takes from folders.
// What is wrong with that file is for the build to say.
func (n Need) workspaceModules() (paths []string) {
	content, found, _ := n.read("go.work")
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
	for _, file := range n.files() {
		if name := path.Clean(file.Path); used[name] && name != "go.mod" {
			paths = append(paths, modfile.ModulePath(file.Data))
		}
	}
	for _, replace := range work.Replace {
		if replace.New.Version == "" {
			paths = append(paths, replace.Old.Path)
		}
	}
	return paths[:min(len(paths), maxSpecs)]
}

// checkGoChoices fails where the request's go.mod or go.sum rules out what was installed.
func (n Need) checkGoChoices(e *Environment) error {
	if own, _ := n.module(); own != nil {
		for _, excluded := range own.Exclude {
			if e.Packages[excluded.Mod.Path] == excluded.Mod.Version {
				return failure("go.mod excludes %s, which is the version that Go chose; require another one", excluded.Mod)
			}
		}
	}
	content, found, err := n.read("go.sum")
	if !found || err != nil {
		return err
	}
	expected := goSums(content)
	for version, sum := range goSums(string(e.Files[1].Data)) {
		if want := expected[version]; want != "" && want != sum {
			return failure("the module proxy's %s does not match its checksum in go.sum; check GOPROXY and go.sum", version)
		}
	}
	return nil
}

// goSums gives the checksums in a go.sum, by MODULE@VERSION.
func goSums(content string) map[string]string {
	sums := map[string]string{}
	for line := range strings.Lines(content) {
		if fields := strings.Fields(line); len(fields) == 3 && strings.HasPrefix(fields[2], "h1:") {
			sums[fields[0]+"@"+fields[1]] = fields[2]
		}
	}
	return sums
}

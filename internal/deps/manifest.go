package deps

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/text"
)

const (
	maxManifest = 1 << 20
	// maxNesting keeps the recursive TOML parser's stack and time small.
	maxNesting = 2000
)

// listed gives the packages that the project's own files name.
func (n Need) listed(kind string) (all []spec, err error) {
	for _, reader := range map[string][]func() ([]spec, error){
		kindPyPI:  {n.scriptBlock, n.requirements},
		kindNPM:   {n.packageJSON},
		kindDeno:  {n.importMap, n.packageJSON},
		kindMixed: {n.requirements, n.packageJSON},
		kindGo:    {n.goMod},
		kindCargo: {n.cargoToml},
	}[kind] {
		specs, err := reader()
		if err != nil {
			return nil, err
		}
		all = overlay(all, specs)
	}
	return all, nil
}

// read gives one of the request's files as text.
func (n Need) read(name string) (content string, found bool, err error) {
	for _, file := range n.files() {
		if path.Clean(file.Path) != name {
			continue
		}
		if len(file.Data) > maxManifest {
			return "", true, badSpec("%s is larger than 1 MiB", name)
		}
		if content, err = text.Decode(file.Data); err != nil || strings.Contains(content, "\x00") {
			return "", true, badSpec("%s is not text; save it as UTF-8", name)
		}
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), true, nil
	}
	return "", false, nil
}

func within(place string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	return nil
}

func checkNesting(content string) error {
	if strings.Count(content, "[")+strings.Count(content, "{")+strings.Count(content, ".") > maxNesting {
		return badSpec("it is too complex; list the packages in dependencies")
	}
	return nil
}

func decodeTOML(content string, into any) error {
	if err := checkNesting(content); err != nil {
		return err
	}
	if _, err := toml.Decode(content, into); err != nil {
		return badSpec("%v", err)
	}
	return nil
}

func (n Need) packageJSON() (specs []spec, err error) {
	content, _, err := n.read("package.json")
	if strings.TrimSpace(content) == "" {
		return nil, err
	}
	var manifest struct{ Dependencies, DevDependencies map[string]string }
	if err := json.Unmarshal([]byte(content), &manifest); err != nil {
		return nil, badSpec("package.json is not valid: %v", err)
	}
	for _, group := range []map[string]string{manifest.Dependencies, manifest.DevDependencies} {
		var texts []string
		for _, name := range slices.Sorted(maps.Keys(group)) {
			texts = append(texts, strings.TrimSuffix(name+"@"+strings.TrimSpace(group[name]), "@"))
		}
		more, err := parseSpecs(kindNPM, texts)
		if err != nil {
			return nil, within("package.json", err)
		}
		specs = overlay(specs, more)
	}
	return specs, nil
}

// module gives the request's go.mod, or nil.
func (n Need) module() (*modfile.File, error) {
	content, found, err := n.read("go.mod")
	if !found || err != nil {
		return nil, err
	}
	file, err := modfile.Parse("go.mod", []byte(content), nil)
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return nil, badSpec("%s", first)
	}
	return file, nil
}

func (n Need) goMod() ([]spec, error) {
	file, err := n.module()
	if file == nil {
		return nil, err
	}
	if len(file.Replace) > 0 {
		return nil, badSpec("go.mod: replace is refused, since a dependency is a module and a version; remove it")
	}
	var texts []string
	for _, require := range file.Require {
		texts = append(texts, require.Mod.String())
	}
	specs, err := parseSpecs(kindGo, texts)
	return specs, within("go.mod", err)
}

func (n Need) cargoToml() (specs []spec, err error) {
	content, _, err := n.read("Cargo.toml")
	if content == "" {
		return nil, err
	}
	var manifest struct{ Dependencies, Patch, Replace map[string]any }
	if err := decodeTOML(content, &manifest); err != nil {
		return nil, within("Cargo.toml", err)
	}
	if len(manifest.Patch)+len(manifest.Replace) > 0 {
		return nil, badSpec("Cargo.toml: [patch] and [replace] are refused, since a dependency is a crate and a version; remove them")
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
		table, ok := manifest.Dependencies[name].(map[string]any)
		if !ok {
			table = map[string]any{"version": manifest.Dependencies[name]}
		}
		for _, key := range []string{"git", "path", "registry", "registry-index", "package", "workspace"} {
			if table[key] != nil {
				return nil, badSpec("Cargo.toml: %q has %s, but a dependency must be a crate's own name with a version and features", name, key)
			}
		}
		features, _ := table["features"].([]any)
		version, _ := table["version"].(string)
		s, ok := parseCrate(fmt.Sprintf("%s[%s] = %s", name, strings.Join(strings.Fields(strings.Trim(fmt.Sprint(features), "[]")), ","), caret(version)))
		if !ok {
			return nil, badSpec("Cargo.toml: %q must be a crate's name with a version and features", name)
		}
		specs = append(specs, s)
	}
	return specs, nil
}

// caret spells out what Cargo means by a bare version, or by none.
func caret(version string) string {
	switch {
	case version == "":
		return "*"
	case version[0] >= '0' && version[0] <= '9' && !strings.Contains(version, "*"):
		return "^" + version
	}
	return version
}

package cargo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/text"
)

const manifestFile = "Cargo.toml"

// otherSources are the keys of a dependency that make it something other than the registry's crate of its name.
var otherSources = []string{"git", "path", "registry", "registry-index", "package", "workspace"}

// cargoTOML is what Sandpit reads of a Cargo.toml.
type cargoTOML struct {
	Package struct {
		Name string
		// Edition is a year, or a table that refers to the workspace's.
		Edition any
	}
	Workspace                    struct{ Package struct{ Edition string } }
	Dependencies, Patch, Replace map[string]any
	Development                  map[string]any `toml:"dev-dependencies"`
	Target                       map[string]struct{ Dependencies map[string]any }
}

func readManifest(need packages.Need, name string) (manifest cargoTOML, err error) {
	content, _, err := need.Read(name)
	if content != "" {
		err = packages.ErrorIn(name, packages.DecodeTOML(content, &manifest))
	}
	return manifest, err
}

// Edition gives the edition that the request's Cargo.toml names, or "".
func Edition(need packages.Need) string {
	manifest, _ := readManifest(need, manifestFile) // ReadManifests has refused a broken one.
	switch edition := manifest.Package.Edition.(type) {
	case nil:
		return ""
	case map[string]any:
		return manifest.Workspace.Package.Edition
	default:
		return fmt.Sprint(edition)
	}
}

// localCrates gives the names that a Cargo.toml has for crates that are not the registry's, its own among them.
func localCrates(data []byte) (names []string) {
	var visit func(key string, value any)
	visit = func(key string, value any) {
		table, _ := value.(map[string]any)
		if name, ok := table["name"].(string); ok && (key == "package" || key == "lib") {
			names = append(names, name)
		}
		for name, inner := range table {
			entry, _ := inner.(map[string]any)
			if !strings.HasSuffix(key, "dependencies") {
				visit(name, inner)
			} else if slices.ContainsFunc(otherSources, func(source string) bool { return entry[source] != nil }) {
				names = append(names, name)
			}
		}
	}
	var whole map[string]any
	if content, err := text.Decode(data); err == nil && len(data) <= packages.MaxManifest {
		_ = packages.DecodeTOML(content, &whole) // A broken one names nothing.
	}
	visit("", whole)
	return names
}

// ReadManifests reads Cargo.toml.
func (Ecosystem) ReadManifests(need packages.Need) (specs []packages.Spec, err error) {
	manifest, err := readManifest(need, manifestFile)
	if err != nil {
		return nil, err
	}
	if len(manifest.Patch)+len(manifest.Replace) > 0 {
		return nil, packages.BadSpec("Cargo.toml: [patch] and [replace] are refused, " +
			"since a dependency is a crate and a version; remove them")
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
		s, err := dependency(name, manifest.Dependencies[name])
		if err != nil {
			return nil, err
		}
		specs = append(specs, s)
	}
	return specs, nil
}

// noDefaults stands among a spec's features for default-features = false. No feature can have this name.
const noDefaults = "-default"

// dependency reads one entry of a table of dependencies.
func dependency(name string, entry any) (packages.Spec, error) {
	table, ok := entry.(map[string]any)
	if !ok {
		table = map[string]any{"version": entry}
	}
	for _, key := range otherSources {
		if table[key] != nil {
			return packages.Spec{}, packages.BadSpec("Cargo.toml: %q has %s, "+
				"but a dependency must be a crate's own name with a version and features", name, key)
		}
	}
	features, _ := table["features"].([]any)
	version, _ := table["version"].(string)
	list := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(features), "[]")), ",")
	s, ok := parseSpec(fmt.Sprintf("%s[%s] = %s", name, list, caret(version)))
	if !ok {
		return s, packages.BadSpec("Cargo.toml: %q must be a crate's name with a version and features", name)
	}
	if table["default-features"] == false || table["default_features"] == false {
		s.Extras = append(s.Extras, noDefaults)
	}
	return s, nil
}

// listedCrates gives all that the project's Cargo.toml lists, for any target or for its tests, by their names in a program.
func listedCrates(need packages.Need) map[string]packages.Spec {
	manifest, _ := readManifest(need, need.Project().Path(manifestFile)) // A broken one lists nothing.
	tables := []map[string]any{manifest.Development}
	for _, target := range slices.Sorted(maps.Keys(manifest.Target)) {
		tables = append(tables, manifest.Target[target].Dependencies)
	}
	listed := map[string]packages.Spec{}
	for _, table := range append(tables, manifest.Dependencies) {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if s, err := dependency(name, table[name]); err == nil {
				listed[libraryName(name)] = s
			}
		}
	}
	return listed
}

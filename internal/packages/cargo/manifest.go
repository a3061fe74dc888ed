package cargo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// ReadManifests reads Cargo.toml.
func (Ecosystem) ReadManifests(need packages.Need) (specs []packages.Spec, err error) {
	content, _, err := need.Read("Cargo.toml")
	if content == "" {
		return nil, err
	}
	var manifest struct{ Dependencies, Patch, Replace map[string]any }
	if err := packages.DecodeTOML(content, &manifest); err != nil {
		return nil, packages.ErrorIn("Cargo.toml", err)
	}
	if len(manifest.Patch)+len(manifest.Replace) > 0 {
		return nil, packages.BadSpec("Cargo.toml: [patch] and [replace] are refused, " +
			"since a dependency is a crate and a version; remove them")
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
		table, ok := manifest.Dependencies[name].(map[string]any)
		if !ok {
			table = map[string]any{"version": manifest.Dependencies[name]}
		}
		for _, key := range []string{"git", "path", "registry", "registry-index", "package", "workspace"} {
			if table[key] != nil {
				return nil, packages.BadSpec("Cargo.toml: %q has %s, "+
					"but a dependency must be a crate's own name with a version and features", name, key)
			}
		}
		features, _ := table["features"].([]any)
		version, _ := table["version"].(string)
		list := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(features), "[]")), ",")
		s, ok := parseSpec(fmt.Sprintf("%s[%s] = %s", name, list, caret(version)))
		if !ok {
			return nil, packages.BadSpec("Cargo.toml: %q must be a crate's name with a version and features", name)
		}
		specs = append(specs, s)
	}
	return specs, nil
}

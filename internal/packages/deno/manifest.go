package deno

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/text"
)

// ReadManifests reads deno.json's import map, which overrides package.json.
func (Ecosystem) ReadManifests(need packages.Need) ([]packages.Spec, error) {
	mapped, err := importMap(need)
	if err != nil {
		return nil, err
	}
	listed, err := npm.Ecosystem{}.ReadManifests(need)
	return packages.Overlay(mapped, listed), err
}

// importMap gives the versions that the request's deno.json chooses for the program's imports.
// Sandpit takes a bare name from npm, so one that the file maps to anything else is refused.
func importMap(need packages.Need) (specs []packages.Spec, err error) {
	if len(need.Imports) == 0 {
		return nil, nil
	}
	targets, err := mappedImports(need)
	for _, key := range slices.Sorted(maps.Keys(targets)) {
		bare := strings.TrimSuffix(key, "/")
		whole, folder := "npm:"+bare, "npm:"+bare+"/"
		isMapped := func(used string) bool { return used == whole || strings.HasPrefix(used, folder) }
		if !slices.ContainsFunc(need.Imports, isMapped) {
			continue
		}
		target, _ := targets[key].(string)
		s, ok := npm.ParseImport(target)
		if !ok || !strings.HasPrefix(target, "npm:") || strings.TrimSuffix(s.Name+s.Path, "/") != bare {
			return nil, packages.BadSpec("deno.json maps %q to %q, but Sandpit applies no import map; "+
				"write that in the import itself", key, target)
		}
		s.Path, s.Origin = "", packages.Declared
		specs = append(specs, s)
	}
	return specs, err
}

// mappedImports reads the import map of the request or its session.
func mappedImports(need packages.Need) (map[string]any, error) {
	var config struct {
		Imports   map[string]any
		ImportMap string
	}
	// What is wrong with deno.json itself is reported with its other settings.
	_ = json.Unmarshal(text.PlainJSON(need.Project().Text(configFile)), &config)
	if config.Imports == nil && config.ImportMap != "" {
		content, _, _ := need.Read(path.Clean(config.ImportMap))
		if json.Unmarshal([]byte(content), &config) != nil {
			return nil, packages.BadSpec("deno.json's importMap must name a JSON file of this request; " +
				"send that file, or remove the setting")
		}
	}
	if len(config.Imports) > packages.MaxSpecs {
		return nil, packages.TooManySpecs()
	}
	return config.Imports, nil
}

package deps

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/text"
)

// members adds to known the names of the JavaScript packages in the request's folders.
func (n Need) members(known []string) []string {
	names := slices.Clone(known)
	for _, file := range n.files() {
		folder, base := path.Split(path.Clean(file.Path))
		if folder == "" || strings.Contains(folder, "node_modules/") || len(file.Data) > maxManifest ||
			base != "package.json" && base != "deno.json" && base != "deno.jsonc" {
			continue
		}
		var manifest struct{ Name string }
		content, _ := text.Decode(file.Data)
		if json.Unmarshal(text.PlainJSON(content), &manifest) == nil && manifest.Name != "" {
			names = append(names, manifest.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// importMap gives the versions that the request's deno.json chooses for the program's imports.
// Sandpit takes a bare name from npm, so one that the file maps to anything else is refused.
func (n Need) importMap() (specs []spec, err error) {
	if len(n.Imports) == 0 {
		return nil, nil
	}
	targets, err := n.mappedImports()
	for _, key := range slices.Sorted(maps.Keys(targets)) {
		bare := strings.TrimSuffix(key, "/")
		whole, folder := "npm:"+bare, "npm:"+bare+"/"
		if !slices.ContainsFunc(n.Imports, func(used string) bool { return used == whole || strings.HasPrefix(used, folder) }) {
			continue
		}
		target, _ := targets[key].(string)
		s, ok := parseSpecifier(target)
		if !ok || !strings.HasPrefix(target, "npm:") || strings.TrimSuffix(s.Name+s.Path, "/") != bare {
			return nil, badSpec("deno.json maps %q to %q, but Sandpit applies no import map; write that in the import itself", key, target)
		}
		s.Path, s.Origin = "", declared
		specs = append(specs, s)
	}
	return specs, err
}

// mappedImports reads the import map of the request or its session.
func (n Need) mappedImports() (map[string]any, error) {
	var config struct {
		Imports   map[string]any
		ImportMap string
	}
	// What is wrong with deno.json itself is reported with its other settings.
	_ = json.Unmarshal(text.PlainJSON(n.Project().settings.Deno), &config)
	if config.Imports == nil && config.ImportMap != "" {
		content, _, _ := n.read(path.Clean(config.ImportMap))
		if json.Unmarshal([]byte(content), &config) != nil {
			return nil, badSpec("deno.json's importMap must name a JSON file of this request; send that file, or remove the setting")
		}
	}
	if len(config.Imports) > maxSpecs {
		return nil, errTooMany()
	}
	return config.Imports, nil
}

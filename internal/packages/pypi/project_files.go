package pypi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// parseToolTables reads [tool.uv], the indexes that Poetry and PDM are given, and where dependencies are to come from.
func parseToolTables(name, content string) ([]settingsLayer, error) {
	type tool struct {
		Source       []struct{ Name, URL, Priority string }
		Dependencies map[string]any
		Group        map[string]struct{ Dependencies map[string]any }
	}
	var file struct {
		Project struct {
			Dependencies []string
			Optional     map[string][]string `toml:"optional-dependencies"`
		}
		Tool struct {
			UV          uvTable
			Poetry, PDM tool
		}
	}
	keys, err := gateway.DecodeTOML(name, content, &file)
	if err != nil {
		return nil, err
	}
	table := file.Tool.UV
	for _, text := range slices.Concat(append(slices.Collect(maps.Values(file.Project.Optional)), file.Project.Dependencies)...) {
		if project, isDirect := (requirement{Text: text}).direct(); isDirect {
			table.addSources(map[string]any{project: map[string]any{"url": text}}, "")
		}
	}
	table.addSources(file.Tool.Poetry.Dependencies, "source")
	for _, group := range file.Tool.Poetry.Group {
		table.addSources(group.Dependencies, "source")
	}
	var hasPrimary, namesPyPI bool
	for i, source := range slices.Concat(file.Tool.Poetry.Source, file.Tool.PDM.Source) {
		isPyPI := strings.EqualFold(source.Name, "pypi")
		if source.URL != "" {
			// PDM's source of that name replaces PyPI.
			table.Named = append(table.Named, indexSetting{Name: source.Name, URL: source.URL, Default: isPyPI})
		}
		namesPyPI = namesPyPI || isPyPI || public.HasAddress(source.URL)
		isPoetrys := i < len(file.Tool.Poetry.Source)
		hasPrimary = hasPrimary || isPoetrys && slices.Contains([]string{"", "primary", "default"}, source.Priority)
	}
	if hasPrimary && !namesPyPI {
		// Poetry then leaves PyPI out, which is what an explicit default index means to uv.
		table.Named = append(table.Named, indexSetting{Default: true, Explicit: true})
	}
	unknown := slices.DeleteFunc(keys.Undecoded(), func(key toml.Key) bool { return len(key) < 3 || key[1] != "uv" })
	return table.layers(name), misspelt(name, unknown)
}

// parsePipfile gives Pipenv's indexes. The first serves every package that names no other.
func parsePipfile(content string) (settingsLayer, error) {
	var file struct {
		Source   []struct{ Name, URL string }
		Packages map[string]any
		Dev      map[string]any `toml:"dev-packages"`
	}
	_, err := gateway.DecodeTOML("Pipfile", content, &file)
	layer := settingsLayer{from: "Pipfile"}
	for i, source := range file.Source {
		layer.Named = append(layer.Named, indexSetting{Name: source.Name, URL: source.URL, Default: i == 0, Explicit: i > 0})
	}
	layer.addSources(file.Packages, "index")
	layer.addSources(file.Dev, "index")
	return layer, err
}

// isOutsideIndex reads a dependency's table of Poetry's or Pipenv's.
func isOutsideIndex(table map[string]any) bool {
	return cmp.Or(table["git"] != nil, table["url"] != nil, table["path"] != nil, table["file"] != nil)
}

// addSources takes another tool's dependencies, of which indexKey names an index, in the form of uv's sources.
func (layer *settingsLayer) addSources(dependencies map[string]any, indexKey string) {
	sources := map[string]any{}
	for name, dependency := range dependencies {
		table, _ := dependency.(map[string]any)
		if isOutsideIndex(table) {
			sources[name] = table
		} else if index, _ := table[indexKey].(string); index != "" && !strings.EqualFold(index, "pypi") {
			sources[name] = map[string]any{"index": index}
		}
	}
	maps.Copy(sources, layer.Sources)
	layer.Sources = sources
}

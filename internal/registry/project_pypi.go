package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// addPythonProject applies a request's script block, its uv.toml, pyproject.toml and Pipfile, and its requirements' options.
func (s *settings) addPythonProject(project Project) error {
	script, err := parseToolTables("the # /// script block", project.Script)
	if err != nil {
		return err
	}
	own, err := parseUVFile("uv.toml", project.UV)
	if err != nil {
		return err
	}
	shared, err := parseToolTables("pyproject.toml", project.PyProject)
	if err != nil {
		return err
	}
	pipenv, err := parsePipfile(project.Pipfile)
	if err != nil {
		return err
	}
	pip := pythonOptions{from: "requirements.txt", pip: true, request: true}
	if err := pip.addLines(project.Requirements); err != nil {
		return err
	}
	layers := slices.Concat(script, own, shared, []pythonOptions{pipenv, pip})
	for i := range layers {
		layers[i].request = true
	}
	// The weakest layer goes first, so that each later one can put its indexes ahead.
	for _, layer := range slices.Backward(layers) {
		if err := s.chooseIndexes(layer); err != nil {
			return err
		}
	}
	s.pinSources(layers)
	return cmp.Or(s.addPythonRules(layers), s.addUVAges(layers))
}

// parseToolTables reads [tool.uv], the indexes that Poetry and PDM are given, and where dependencies are to come from.
func parseToolTables(name, content string) ([]pythonOptions, error) {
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
	keys, err := decodeTOML(name, content, &file)
	if err != nil {
		return nil, err
	}
	table := file.Tool.UV
	for _, text := range slices.Concat(append(slices.Collect(maps.Values(file.Project.Optional)), file.Project.Dependencies)...) {
		if project, isDirect := (Requirement{Text: text}).direct(); isDirect {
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
			table.Named = append(table.Named, pythonIndex{Name: source.Name, URL: source.URL, Default: isPyPI})
		}
		namesPyPI = namesPyPI || isPyPI || isPublic(source.URL)
		hasPrimary = hasPrimary || i < len(file.Tool.Poetry.Source) && slices.Contains([]string{"", "primary", "default"}, source.Priority)
	}
	if hasPrimary && !namesPyPI {
		// Poetry then leaves PyPI out, which is what an explicit default index means to uv.
		table.Named = append(table.Named, pythonIndex{Default: true, Explicit: true})
	}
	unknown := slices.DeleteFunc(keys.Undecoded(), func(key toml.Key) bool { return len(key) < 3 || key[1] != "uv" })
	return table.layers(name), misspelt(name, unknown)
}

// parsePipfile gives Pipenv's indexes. The first serves every package that names no other.
func parsePipfile(content string) (pythonOptions, error) {
	var file struct {
		Source   []struct{ Name, URL string }
		Packages map[string]any
		Dev      map[string]any `toml:"dev-packages"`
	}
	_, err := decodeTOML("Pipfile", content, &file)
	layer := pythonOptions{from: "Pipfile"}
	for i, source := range file.Source {
		layer.Named = append(layer.Named, pythonIndex{Name: source.Name, URL: source.URL, Default: i == 0, Explicit: i > 0})
	}
	layer.addSources(file.Packages, "index")
	layer.addSources(file.Dev, "index")
	return layer, err
}

// addSources takes another tool's dependencies, of which indexKey names an index, in the form of uv's sources.
func (o *pythonOptions) addSources(dependencies map[string]any, indexKey string) {
	sources := map[string]any{}
	for name, dependency := range dependencies {
		table, _ := dependency.(map[string]any)
		if cmp.Or(table["git"] != nil, table["url"] != nil, table["path"] != nil, table["file"] != nil) {
			sources[name] = table
		} else if index, _ := table[indexKey].(string); index != "" && !strings.EqualFold(index, "pypi") {
			sources[name] = map[string]any{"index": index}
		}
	}
	maps.Copy(sources, o.Sources)
	o.Sources = sources
}

// chooseIndexes puts the indexes that one of a request's layers names where its tool would have them.
func (s *settings) chooseIndexes(layer pythonOptions) error {
	var extra, last []index
	for _, named := range layer.indexes() {
		if named.Default && last != nil {
			continue // Only the first default index counts.
		} else if named.Default && named.Explicit {
			last = []index{}
		}
		if named.Explicit || isPublic(named.URL) {
			continue
		}
		i, err := s.configured(layer.from, named.URL)
		if err != nil {
			return err
		}
		switch {
		case i.flat:
			s.links = distinct(append(slices.Clip(s.links), i))
		case named.Default:
			last = []index{i}
		default:
			i.ranked = !layer.pip
			extra = append(extra, i)
		}
	}
	kept := slices.Clone(s.sources)
	if last != nil {
		// pip's option replaces all other indexes, and uv's only the default one.
		kept = slices.DeleteFunc(kept, func(i index) bool { return layer.pip || !i.ranked || i.public() })
		// Beside a default index of the request's, PyPI is a choice, and stands for the operator's indexes.
		if slices.ContainsFunc(layer.indexes(), func(n pythonIndex) bool { return !n.Explicit && isPublic(n.URL) }) {
			last = append(last, s.sources...)
		}
	}
	if s.sources = inOrder(slices.Concat(extra, kept, last)); layer.NoIndex {
		s.sources = nil
	}
	return nil
}

// pinSources applies uv's sources. One that cannot be honoured matters only if its package is wanted.
func (s *settings) pinSources(layers []pythonOptions) {
	barred := map[string]string{}
	s.pinned = map[string]index{}
	for _, layer := range slices.Backward(layers) {
		for name, source := range layer.Sources {
			name = ProjectName(name)
			if i, err := s.sourceIndex(layer.from, source, layers); err != nil {
				barred[name] = err.Error()
			} else {
				s.pinned[name] = i
			}
		}
	}
	s.bar(barred)
}

func (s *settings) sourceIndex(from string, source any, layers []pythonOptions) (index, error) {
	if list, ok := source.([]any); ok && len(list) == 1 {
		source = list[0]
	}
	table, _ := source.(map[string]any)
	name, _ := table["index"].(string)
	if name == "" || len(table) > 1 {
		return index{}, fmt.Errorf("its source in %s is not one index with no condition, "+
			"and git, URL and path dependencies are refused", from)
	}
	for _, layer := range layers {
		for _, named := range layer.Named {
			switch {
			case named.Name != name:
			case isPublic(named.URL) && len(s.sources) > 0:
				// PyPI stands for the operator's last resort, which may be a mirror of it.
				return s.sources[len(s.sources)-1], nil
			default:
				return s.configured(layer.from, named.URL)
			}
		}
	}
	return index{}, fmt.Errorf("its source in %s is the index %.40q, which the request does not define", from, name)
}

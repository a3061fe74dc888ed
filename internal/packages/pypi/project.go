package pypi

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// The places in a request that have settings, besides requirementsFile.
const (
	scriptBlock   = "the # /// script block"
	uvFile        = "uv.toml"
	pyprojectFile = "pyproject.toml"
	pipfile       = "Pipfile"
)

var settingsFiles = []packages.SettingsFile{
	{Name: uvFile, TOML: true, Words: []string{"="}},
	{Name: pipfile, TOML: true, Words: []string{"="}},
	{Name: pyprojectFile, TOML: true, Words: []string{
		"tool.uv", "[tool]", "tool.poetry", "pdm.source", " @", "@ ", "@git+", "@http", "@file:",
	}},
}

func (Ecosystem) ReadProject(p *packages.Project, need packages.Need) {
	if strings.Contains(need.Script, "tool") {
		p.Set(scriptBlock, need.Script)
	}
	for _, file := range settingsFiles {
		p.Take(need, file)
	}
	takeLock(p, need)
	if _, found, _ := need.Read(p.Path(requirementsFile)); found {
		// What is wrong with it is reported with its packages.
		lines, _ := requirementLines(need, p.Path(requirementsFile))
		p.Set(requirementsFile, slices.DeleteFunc(lines, func(line requirement) bool { return line.Role == roleWanted }))
	}
}

func (s *settings) With(p packages.Project) (packages.Settings, error) {
	own := *s
	return &own, own.addProject(p)
}

func (s *settings) SameFor(names iter.Seq[string], operators packages.Settings) bool {
	operator := operators.(*settings)
	added := s.rules.Requirements[len(operator.rules.Requirements):]
	for name := range names {
		_, hasOwnIndex := s.Named[name]
		mentions := func(line requirement) bool { return strings.HasPrefix(normalize(line.Text), name) }
		if hasOwnIndex || s.WhyBarred(name) != "" || slices.ContainsFunc(added, mentions) {
			return false
		}
	}
	rest := *s
	rest.Barred, rest.Named, rest.rules.Requirements = operator.Barred, operator.Named, operator.rules.Requirements
	// These say how to come by a package, and have no bearing on one that is there.
	rest.rules.NoBuild, rest.rules.PreferBinary = operator.rules.NoBuild, operator.rules.PreferBinary
	return rest.Key() == operator.Key()
}

// addProject applies a request's script block, its uv.toml, pyproject.toml, lock and Pipfile, and its requirements' options.
func (s *settings) addProject(project packages.Project) error {
	script, err := parseToolTables(scriptBlock, project.Text(scriptBlock))
	if err != nil {
		return err
	}
	own, err := parseUVFile(uvFile, project.Text(uvFile))
	if err != nil {
		return err
	}
	shared, err := parseToolTables(pyprojectFile, project.Text(pyprojectFile))
	if err != nil {
		return err
	}
	pipenv, err := parsePipfile(project.Text(pipfile))
	if err != nil {
		return err
	}
	pip := settingsLayer{from: requirementsFile, pip: true, request: true}
	lines, _ := project.Value(requirementsFile).([]requirement)
	if err := pip.addLines(lines); err != nil {
		return err
	}
	locked, _ := project.Value(lockLayer).([]settingsLayer)
	layers := slices.Concat(script, own, shared, locked, []settingsLayer{pipenv, pip})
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
	return cmp.Or(s.addRules(layers), s.addUVAges(layers))
}

// chooseIndexes puts the indexes that one of a request's layers names where its tool would have them.
func (s *settings) chooseIndexes(layer settingsLayer) error {
	var extra, last []gateway.Index
	for _, named := range layer.indexes() {
		if named.Default && last != nil {
			continue // Only the first default index counts.
		} else if named.Default && named.Explicit {
			last = []gateway.Index{}
		}
		if named.Explicit || public.HasAddress(named.URL) {
			continue
		}
		i, err := s.Configured(layer.from, named.URL)
		if err != nil {
			return err
		}
		switch {
		case i.Flat:
			s.Links = gateway.Distinct(append(slices.Clip(s.Links), i))
		case named.Default:
			last = []gateway.Index{i}
		default:
			i.Ranked = !layer.pip
			extra = append(extra, i)
		}
	}
	remaining := slices.Clone(s.Sources)
	if last != nil {
		// pip's option replaces all other indexes, and uv's only the default one.
		remaining = slices.DeleteFunc(remaining, func(i gateway.Index) bool { return layer.pip || !i.Ranked || public.Has(i) })
		// Beside a default index of the request's, PyPI is a choice, and stands for the operator's indexes.
		if slices.ContainsFunc(layer.indexes(), func(n indexSetting) bool { return !n.Explicit && public.HasAddress(n.URL) }) {
			last = append(last, s.Sources...)
		}
	}
	if s.Sources = inOrder(slices.Concat(extra, remaining, last)); layer.NoIndex {
		s.Sources = nil
	}
	return nil
}

// pinSources applies uv's sources. One that cannot be honoured matters only if its package is wanted.
func (s *settings) pinSources(layers []settingsLayer) {
	barred := map[string]string{}
	s.Named = map[string]gateway.Index{}
	for _, layer := range slices.Backward(layers) {
		for name, source := range layer.Sources {
			name = normalize(name)
			if i, err := s.sourceIndex(layer.from, source, layers); err != nil {
				barred[name] = err.Error()
			} else {
				s.Named[name] = i
			}
		}
	}
	s.Bar(barred)
}

func (s *settings) sourceIndex(from string, source any, layers []settingsLayer) (gateway.Index, error) {
	if list, ok := source.([]any); ok && len(list) == 1 {
		source = list[0]
	}
	table, _ := source.(map[string]any)
	name, _ := table["index"].(string)
	if name == "" || len(table) > 1 {
		return gateway.Index{}, fmt.Errorf("its source in %s is not one index with no condition, "+
			"and git, URL and path dependencies are refused", from)
	}
	for _, layer := range layers {
		for _, named := range layer.Named {
			switch {
			case named.Name != name:
			case public.HasAddress(named.URL) && len(s.Sources) > 0:
				// PyPI stands for the operator's last resort, which may be a mirror of it.
				return s.Sources[len(s.Sources)-1], nil
			default:
				return s.Configured(layer.from, named.URL)
			}
		}
	}
	return gateway.Index{}, fmt.Errorf("its source in %s is the index %.40q, which the request does not define", from, name)
}

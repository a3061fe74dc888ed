package deps

import (
	"bytes"
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var (
	//go:embed data/python-imports.txt
	importsData string
	//go:embed data/python-optional.txt
	optionalData string
)

// rows splits a data file into the words of its lines.
func rows(data string) (all [][]string) {
	for line := range strings.Lines(data) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			all = append(all, words)
		}
	}
	return all
}

var providers = sync.OnceValue(func() map[string][]string {
	table := map[string][]string{}
	for _, row := range rows(importsData) {
		table[row[0]] = row[1:]
	}
	return table
})

var optionals = sync.OnceValue(func() [][]string { return rows(optionalData) })

// pythonImports maps modules to the projects that provide them, leaving out those that named ones do.
func pythonImports(modules []string, named []spec) (specs []spec) {
	for _, module := range modules {
		projects := projectsFor(module)
		if len(projects) == 0 || slices.ContainsFunc(named, func(s spec) bool { return provides(s.Name, projects) }) {
			continue
		}
		if s, ok := parsePyPI(projects[0]); ok {
			s.Origin = inferred
			specs = append(specs, s)
		}
	}
	return specs
}

// mistakenModules gives the fix for specs that name a module in place of its project, as models often do.
func mistakenModules(specs []spec) (fix string) {
	for _, row := range rows(importsData) {
		named := func(s spec) bool {
			return s.Kind == kindPyPI && s.Name == registry.ProjectName(row[0]) && !provides(s.Name, row[1:])
		}
		if row[1] != "-" && !strings.HasSuffix(row[1], "*") && slices.ContainsFunc(specs, named) {
			fix += "; the module " + row[0] + " comes from the package " + row[1]
		}
	}
	return fix
}

// provides also knows the commonest ways to name another build of a project.
func provides(name string, projects []string) bool {
	return slices.ContainsFunc(projects, func(project string) bool {
		project, _, _ = strings.Cut(project, "[")
		variant, ok := strings.CutPrefix(name, registry.ProjectName(project))
		return ok && slices.Contains([]string{"", "-binary", "-cpu", "-gpu", "-headless", "-nightly"}, variant)
	})
}

// projectsFor gives the projects that provide a module, the one to install first.
func projectsFor(module string) []string {
	parts := strings.Split(module, ".")
	for length := min(len(parts), 4); length > 0; length-- {
		projects, ok := providers()[strings.Join(parts[:length], ".")]
		if !ok {
			continue
		}
		if stem, wild := strings.CutSuffix(projects[0], "*"); wild && length < len(parts) {
			return []string{stem + parts[length]}
		} else if wild || projects[0] == "-" {
			return nil
		}
		return projects
	}
	if strings.ContainsFunc(parts[0], func(r rune) bool { return strings.ContainsRune("[]<>=!~;@() ", r) }) {
		return nil
	}
	return parts[:1]
}

// optionalNeeds finds what libraries will import only once a feature is used.
// It looks for words and parses nothing: a wrong guess costs one more package.
func optionalNeeds(specs []spec, pin *Environment, files []sandbox.File) (needs []spec) {
	if len(specs) == 0 && pin == nil {
		return nil
	}
	uses := func(project string) bool {
		return slices.ContainsFunc(specs, func(s spec) bool { return s.Name == project }) || pin != nil && pin.Packages[project] != ""
	}
	mentions := func(word string) bool {
		return slices.ContainsFunc(files, func(f sandbox.File) bool { return path.Ext(f.Path) == ".py" && bytes.Contains(f.Data, []byte(word)) })
	}
	for _, row := range optionals() {
		if slices.ContainsFunc(strings.Split(row[0], ","), uses) && slices.ContainsFunc(row[2:], mentions) {
			for name := range strings.SplitSeq(row[1], ",") {
				if pin == nil || pin.Packages[name] == "" {
					needs = append(needs, spec{Kind: kindPyPI, Name: name, Origin: guessed})
				}
			}
		}
	}
	return needs
}

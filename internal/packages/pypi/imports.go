package pypi

import (
	"bytes"
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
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

// AddImports also adds what the libraries are likely to import in their turn.
func (Ecosystem) AddImports(need packages.Need, named []packages.Spec) []packages.Spec {
	specs := packages.Overlay(named, importedProjects(need.Imports, named))
	return packages.Overlay(specs, optionalNeeds(specs, need.SessionPackages(), need.Files()))
}

// importedProjects maps modules to the projects that provide them, leaving out those that named ones do.
func importedProjects(modules []string, named []packages.Spec) (specs []packages.Spec) {
	for _, module := range modules {
		projects := projectsFor(module)
		if len(projects) == 0 || slices.ContainsFunc(named, func(s packages.Spec) bool { return provides(s.Name, projects) }) {
			continue
		}
		if s, ok := parseSpec(projects[0]); ok {
			s.Origin = packages.Inferred
			specs = append(specs, s)
		}
	}
	return specs
}

// Suggest gives the fix for specs that name a module in place of its project, as models often do.
func (Ecosystem) Suggest(specs []packages.Spec) (fix string) {
	for _, row := range rows(importsData) {
		named := func(s packages.Spec) bool {
			return s.Kind == Kind && s.Name == normalize(row[0]) && !provides(s.Name, row[1:])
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
		variant, ok := strings.CutPrefix(name, normalize(project))
		return ok && slices.Contains([]string{"", "-binary", "-cpu", "-gpu", "-headless", "-nightly"}, variant)
	})
}

// apiVersion ends the name of a module, such as google.cloud.speech_v1, but not that of its project.
var apiVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_v\d\w*$`) })

// projectsFor gives the projects that provide a module, the one to install first.
func projectsFor(module string) []string {
	parts := strings.Split(module, ".")
	for length := min(len(parts), 4); length > 0; length-- {
		projects, ok := providers()[strings.Join(parts[:length], ".")]
		if !ok {
			continue
		}
		if stem, wild := strings.CutSuffix(projects[0], "*"); wild && length < len(parts) {
			return []string{stem + apiVersion().ReplaceAllString(parts[length], "")}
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
func optionalNeeds(specs []packages.Spec, session map[string]string, files []sandbox.File) (needs []packages.Spec) {
	if len(specs)+len(session) == 0 {
		return nil
	}
	uses := func(project string) bool {
		return session[project] != "" || slices.ContainsFunc(specs, func(s packages.Spec) bool { return s.Name == project })
	}
	mentions := func(word string) bool {
		return slices.ContainsFunc(files, func(f sandbox.File) bool {
			return path.Ext(f.Path) == ".py" && bytes.Contains(f.Data, []byte(word))
		})
	}
	for _, row := range optionals() {
		if slices.ContainsFunc(strings.Split(row[0], ","), uses) && slices.ContainsFunc(row[2:], mentions) {
			for text := range strings.SplitSeq(row[1], ",") {
				if s, ok := parseSpec(text); ok && session[s.Name] == "" {
					s.Origin = packages.Guessed
					needs = append(needs, s)
				}
			}
		}
	}
	return needs
}

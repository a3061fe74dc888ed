package pypi

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// A pyproject is what a pyproject.toml says that its project needs.
type pyproject struct {
	Project struct {
		Name         string
		Python       string `toml:"requires-python"`
		Dependencies []string
		Optional     map[string][]string `toml:"optional-dependencies"`
		Dynamic      []string
	}
	// Groups hold requirements, and tables that include other groups (PEP 735).
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Dev           []string `toml:"dev-dependencies"`
			DefaultGroups any      `toml:"default-groups"`
			Overrides     []any    `toml:"override-dependencies"`
		}
		Poetry     poetryTables
		Setuptools struct {
			Dynamic struct{ Dependencies struct{ File any } }
		}
	}

	// file is its path among the request's, and is empty where the request has none.
	file, content string
	// locked says that the project has a lock file.
	locked bool
}

func readPyproject(need packages.Need, file string) (p pyproject, err error) {
	content, found, err := need.Read(file)
	if !found || err != nil {
		return p, err
	}
	p.file, p.content = file, content
	return p, packages.ErrorIn(file, packages.DecodeTOML(content, &p))
}

func (p pyproject) name() string { return normalize(cmp.Or(p.Project.Name, p.Tool.Poetry.Name)) }

// python gives the versions of Python that the project is for.
func (p pyproject) python() string {
	own, _ := p.Tool.Poetry.Dependencies["python"].(string)
	converted, _ := poetryVersion(own)
	if strings.Contains(own, "|") {
		converted = ""
	}
	return cmp.Or(p.Project.Python, converted)
}

// dependencies gives what the project needs to run. known is false where only a build of it would tell.
func (p pyproject) dependencies(need packages.Need) (specs []packages.Spec, known bool, err error) {
	dynamic := slices.Contains(p.Project.Dynamic, "dependencies")
	files := listOf(p.Tool.Setuptools.Dynamic.Dependencies.File)
	switch {
	case p.Project.Dependencies == nil && p.Tool.Poetry.Dependencies != nil:
		specs, err = p.poetrySpecs(p.Tool.Poetry.Dependencies)
		return specs, true, err
	case !dynamic:
		specs, err = p.specs(p.Project.Dependencies, map[string]bool{})
		return specs, p.name() != "" || p.Project.Dependencies != nil, err
	}
	for _, file := range files {
		file = path.Join(path.Dir(p.file), file)
		more, err := requirementsSpecs(need, file)
		if err != nil || !need.Has(file) || len(files) > maxDynamicFiles {
			return nil, false, err
		}
		specs = append(specs, more...)
	}
	return specs, len(files) > 0, nil
}

const maxDynamicFiles = 20

// development gives what "uv sync" or "poetry install" would add to the dependencies.
func (p pyproject) development() ([]packages.Spec, error) {
	groups := map[string][]any{}
	for name, entries := range p.Groups {
		groups[normalize(name)] = entries
	}
	pending := listOf(cmp.Or[any](p.Tool.UV.DefaultGroups, "dev"))
	if p.Tool.UV.DefaultGroups == "all" {
		pending = slices.Sorted(maps.Keys(groups))
	}
	texts := slices.Clone(p.Tool.UV.Dev)
	for ; len(pending) > 0; pending = pending[1:] {
		name := normalize(pending[0])
		for _, entry := range groups[name] {
			if table, ok := entry.(map[string]any); ok {
				pending = append(pending, listOf(table["include-group"])...)
			} else {
				texts = append(texts, fmt.Sprint(entry))
			}
		}
		delete(groups, name)
	}
	specs, err := p.specs(texts, map[string]bool{})
	if err != nil {
		return nil, err
	}
	more, err := p.poetryDevelopment()
	return append(specs, more...), err
}

// specs reads requirements. One of the project itself stands for those of its extras that are not among seen.
func (p pyproject) specs(texts []string, seen map[string]bool) (specs []packages.Spec, err error) {
	if len(texts) > packages.MaxSpecs {
		return nil, packages.TooManySpecs()
	}
	for _, text := range texts {
		s, err := p.spec(text, text)
		if err != nil {
			return nil, err
		} else if s.Name != p.name() {
			specs = append(specs, s)
			continue
		}
		for _, extra := range slices.Sorted(maps.Keys(p.Project.Optional)) {
			if seen[extra] || !slices.ContainsFunc(s.Extras, func(e string) bool { return normalize(e) == normalize(extra) }) {
				continue
			}
			if seen[extra] = true; len(seen) > maxOwnExtras {
				return nil, packages.BadSpec("%s refers to more than %d of its own extras", p.file, maxOwnExtras)
			}
			more, err := p.specs(p.Project.Optional[extra], seen)
			if err != nil {
				return nil, err
			}
			for _, each := range more {
				each.Marker = allOf(s.Marker, each.Marker)
				specs = append(specs, each)
			}
		}
	}
	return specs, nil
}

const maxOwnExtras = 200

// spec reads one requirement. An error names the line that has written.
func (p pyproject) spec(text, written string) (packages.Spec, error) {
	s, err := packages.ParseSpec(Ecosystem{}, text)
	if project, isDirect := (requirement{Text: text}).direct(); isDirect {
		err = notIndexed(project)
	}
	if err != nil {
		err = packages.ErrorIn(p.place(written), err)
	}
	return s, err
}

func notIndexed(project string) error {
	return packages.BadSpec("%.80s is not from an index, and git, URL and path dependencies are refused", project)
}

// place names the first line that has text as a string or as a key.
func (p pyproject) place(text string) string {
	for _, form := range []string{`"` + text + `"`, "'" + text + "'", "\n" + text + " ", text} {
		if at := strings.Index(p.content, form); at >= 0 {
			return fmt.Sprintf("%s, line %d", p.file, 1+strings.Count(p.content[:min(at+1, len(p.content))], "\n"))
		}
	}
	return p.file
}

// allOf joins markers, of which any may be empty.
func allOf(markers ...string) string {
	if markers = slices.DeleteFunc(markers, func(marker string) bool { return marker == "" }); len(markers) < 2 {
		return strings.Join(markers, "")
	}
	return "(" + strings.Join(markers, ") and (") + ")"
}

// listOf gives the strings of a TOML value that is one string or a list.
func listOf(value any) (texts []string) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

package template

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// heavy lists what a template imports for a program that imports the first of each row.
var heavy = [][]string{
	{"numpy"},
	{"pandas"},
	{"matplotlib.pyplot", "matplotlib.backends.backend_agg", "PIL.PngImagePlugin"},
	{"seaborn", "matplotlib.backends.backend_agg", "PIL.PngImagePlugin"},
}

// trusted is every package that may lie in a template's path. Any package there
// can be imported by another, or replace its files, and a template outlives runs.
var trusted = strings.Fields(`
	numpy pandas python-dateutil pytz tzdata six
	matplotlib contourpy cycler fonttools kiwisolver packaging pillow pyparsing importlib-resources zipp
	seaborn scipy scikit-learn joblib threadpoolctl
	openpyxl et-xmlfile xlrd xlsxwriter tabulate jinja2 markupsafe lxml beautifulsoup4 soupsieve typing-extensions
	requests certifi charset-normalizer idna urllib3 pyyaml tqdm`)

// Load is the packages that a template imports.
type Load struct {
	Modules []string
	// Site is the host's folder of the packages, and Home holds the files that they expect there.
	Site string
	Home []sandbox.File
}

// Suits says whether a runtime can have templates.
func Suits(rt *language.Runtime) bool { return rt.Backend.Name() == "namespaces" }

// Forks says whether a runtime's templates can hold a Python, given the operator's variables.
func Forks(rt *language.Runtime, env []string) bool {
	// These can make an interpreter run code from a mount as it starts.
	loadsCode := func(entry string) bool { return strings.HasPrefix(entry, "PYTHON") || strings.HasPrefix(entry, "LD_") }
	return rt.Language.Driver == "python" && Suits(rt) && !slices.ContainsFunc(env, loadsCode)
}

// Modules lists what is worth importing ahead of a program, and can be with no change to what it does.
func Modules(program *language.Program, imports []string, packages *deps.Environment) (modules []string) {
	if packages == nil {
		return nil
	}
	for name := range maps.Keys(packages.Packages) {
		if !slices.Contains(trusted, name) {
			return nil
		}
	}
	for _, file := range program.Files {
		// These packages read their settings as they are imported.
		if path.Base(file.Path) == "matplotlibrc" || path.Ext(file.Path) == ".py" && strings.Contains(string(file.Data), "environ") {
			return nil
		}
	}
	for _, row := range heavy {
		top, _, _ := strings.Cut(row[0], ".")
		imported := func(name string) bool { return name == row[0] || strings.HasPrefix(name, row[0]+".") }
		if packages.Packages[top] != "" && slices.ContainsFunc(imports, imported) {
			modules = append(modules, row...)
		}
	}
	return modules
}

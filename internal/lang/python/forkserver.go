package python

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// heavy lists what a fork server imports for a program that imports the first of each row.
var heavy = [][]string{
	{"numpy"},
	{"pandas"},
	{"matplotlib.pyplot", "matplotlib.backends.backend_agg", "PIL.PngImagePlugin"},
	{"seaborn", "matplotlib.backends.backend_agg", "PIL.PngImagePlugin"},
}

// trusted is every package that may lie in a fork server's path. Any package there
// can be imported by another, or replace its files, and a fork server outlives runs.
var trusted = strings.Fields(`
	numpy pandas python-dateutil pytz tzdata six
	matplotlib contourpy cycler fonttools kiwisolver packaging pillow pyparsing importlib-resources zipp
	seaborn scipy scikit-learn joblib threadpoolctl
	openpyxl et-xmlfile xlrd xlsxwriter tabulate jinja2 markupsafe lxml beautifulsoup4 soupsieve typing-extensions
	requests certifi charset-normalizer idna urllib3 pyyaml tqdm
	conda:font-ttf-noto-cjk`)

// CanFork is false with variables that can make an interpreter run code from a mount as it starts.
func (Driver) CanFork(env []string) bool {
	return !slices.ContainsFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, "PYTHON") || strings.HasPrefix(entry, "LD_")
	})
}

func (Driver) LaunchForkServer(tc *toolchain.Toolchain, dirs sandbox.Dirs, modules []string) lang.Launch {
	return launch(tc, append([]string{dirs.ForkServer + "/python/forkserver.py"}, modules...)...)
}

func (Driver) Preload(program *toolchain.Program, imports []string, installed *packages.Environment) (modules []string) {
	if installed == nil {
		return nil
	}
	for name := range installed.Packages {
		if !slices.Contains(trusted, name) {
			return nil
		}
	}
	if slices.ContainsFunc(program.Files, mayChangeSettings) {
		return nil
	}
	for _, row := range heavy {
		top, _, _ := strings.Cut(row[0], ".")
		imported := func(name string) bool { return name == row[0] || strings.HasPrefix(name, row[0]+".") }
		if installed.Packages[top] != "" && slices.ContainsFunc(imports, imported) {
			modules = append(modules, row...)
		}
	}
	return modules
}

// mayChangeSettings finds what must come before the import, since these packages read their settings as they are imported.
func mayChangeSettings(file sandbox.File) bool {
	return path.Base(file.Path) == "matplotlibrc" || path.Ext(file.Path) == ".py" && bytes.Contains(file.Data, []byte("environ"))
}

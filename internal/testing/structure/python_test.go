package structure

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

//go:embed testdata/imports.py
var importsScript string

// pythonImports returns the imports among the modules under root.
func pythonImports(t *testing.T, root string) graph {
	t.Helper()
	python, err := exec.LookPath("python3")
	if err != nil {
		sandboxtest.Missing(t, "python3")
	}
	// The files are read here so that go test's cache sees them change.
	sources := map[string]string{}
	for _, file := range sourceFiles(t, root, ".py") {
		source, err := os.ReadFile(filepath.Join(root, file))
		if err != nil {
			t.Fatal(err)
		}
		module := strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
		sources[module] = string(source)
	}
	input, err := json.Marshal(sources)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), python, "-I", "-X", "utf8", "-c", importsScript)
	command.Stdin = bytes.NewReader(input)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var names map[string][]string
	if err := json.Unmarshal(output, &names); err != nil {
		t.Fatal(err)
	}

	imports := graph{}
	for module := range names {
		for _, name := range names[module] {
			// A package's code is in its __init__.py.
			for _, target := range []string{name, name + ".__init__"} {
				if _, ok := sources[target]; ok {
					imports[module] = append(imports[module], target)
				}
			}
		}
	}
	return imports
}

func TestThePythonDriverHasNoImportCircle(t *testing.T) {
	pythonImports(t, filepath.Join(repository, "internal/lang/python/driver")).wantCircles(t)
}

func TestEveryKindOfPythonImportCounts(t *testing.T) {
	root := writeFiles(t, map[string]string{
		"main.py":       "import p.a",
		"p/__init__.py": "from .a import name",
		"p/a.py":        "import os, p.b",
		"p/b.py":        "def later():\n    from . import c",
		"p/c.py":        "if TYPE_CHECKING:\n    from p.d import Type",
		"p/d.py":        "importlib.import_module('.e', __package__)",
		"p/e.py":        "__import__('p.f')",
		"p/f.py":        "sys.modules['p.g']",
		"p/g.py":        "from . import CONSTANT",
	})
	pythonImports(t, root).wantCircles(t, []string{"p.__init__", "p.a", "p.b", "p.c", "p.d", "p.e", "p.f", "p.g"})
}

package structure

import (
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/sandpit/sandpit"

// testingLayer may import anything, and only tests may import it.
const testingLayer = "internal/testing"

// layers are the top folders. A package imports only from its own and from later ones.
var layers = []string{
	testingLayer,
	"packaging",
	"scripts",
	"cmd",
	"internal/front",
	".",
	"internal/engine/judge",
	"internal/engine",
	"internal/lang",
	"internal/packages",
	"internal/toolchain",
	"internal/sandbox",
	"internal/guest",
	"internal/wire",
	"internal/confine",
	"internal/safefs",
	"internal/cache",
	"internal/text",
	"internal/progress",
}

// layerOf returns the place in layers of a folder of the module, or -1.
func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(layer string) bool {
		return folder == layer || strings.HasPrefix(folder, layer+"/")
	})
}

// goImports returns the folders of the module that a file imports.
func goImports(t *testing.T, file string) []string {
	t.Helper()
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	var folders []string
	for _, spec := range parsed.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		if imported == module {
			folders = append(folders, ".")
		} else if folder, ok := strings.CutPrefix(imported, module+"/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders
}

// layerViolations ignores build constraints, so that it covers every platform at once.
func layerViolations(t *testing.T, root string) []string {
	t.Helper()
	var violations []string
	for _, file := range sourceFiles(t, root, ".go") {
		if strings.HasSuffix(file, "_test.go") || slices.Contains(strings.Split(file, "/"), "testdata") {
			continue
		}
		own := layerOf(path.Dir(file))
		if own < 0 {
			violations = append(violations, file+" is in no layer")
			continue
		}
		for _, folder := range goImports(t, filepath.Join(root, file)) {
			if layerOf(folder) < own {
				violations = append(violations, fmt.Sprintf("%s imports %s", file, folder))
			}
		}
	}
	return violations
}

func TestGoImportsPointDown(t *testing.T) {
	if violations := layerViolations(t, repository); len(violations) > 0 {
		t.Errorf("%s\nImports must point down this list: %s", strings.Join(violations, "\n"), layers)
	}
}

func TestAnImportThatPointsUpIsFound(t *testing.T) {
	importing := func(folder string) string {
		return fmt.Sprintf("package p\nimport %q", path.Join(module, folder))
	}
	root := writeFiles(t, map[string]string{
		"down.go":                       importing("internal/engine"),
		"cmd/sandpit/fixture.go":        importing("internal/testing/faults"),
		"internal/engine/up_windows.go": importing("."),
		"internal/lang/js/up_darwin.go": importing("internal/engine/pool"),
		"internal/lang/js/sibling.go":   importing("internal/lang/python"),
		"internal/lang/js/up_test.go":   importing("internal/testing/faults"),
		"internal/testing/soak/any.go":  importing("internal/front/cli"),
		"internal/textutil/unlisted.go": "package p",
	})
	want := []string{
		"cmd/sandpit/fixture.go imports internal/testing/faults",
		"internal/engine/up_windows.go imports .",
		"internal/lang/js/up_darwin.go imports internal/engine/pool",
		"internal/textutil/unlisted.go is in no layer",
	}
	if got := layerViolations(t, root); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

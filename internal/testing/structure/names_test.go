package structure

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// lists are the packages that register languages, tiers and ecosystems, and what else each may import.
var lists = map[string][]string{
	"internal/lang/languages":      {"internal/lang", "internal/lang/build", "internal/lang/layout", "internal/toolchain"},
	"internal/sandbox/tiers":       {"internal/sandbox"},
	"internal/packages/ecosystems": {"internal/packages", "internal/packages/gateway"},
}

// registered returns the folders of the languages, tiers and ecosystems.
func registered(t *testing.T) (folders []string) {
	for _, file := range sourceFiles(t, repository, ".go") {
		if others, isList := lists[path.Dir(file)]; isList && !strings.HasSuffix(file, "_test.go") {
			imports := goImports(t, filepath.Join(repository, file))
			folders = append(folders, slices.DeleteFunc(imports, func(folder string) bool { return slices.Contains(others, folder) })...)
		}
	}
	return folders
}

func names(t *testing.T) (names []string) {
	table, err := toolchain.Load("")
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range table.All() {
		names = append(names, l.ID, l.Driver, l.Builder, l.Packages)
	}
	for _, tier := range tiers.All() {
		names = append(names, tier.Name)
	}
	// "mixed" is the resolver's own name for a shell's use of several ecosystems.
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "mixed" })
}

// mentions lists a file's imports of those folders, and its strings that are one of those names.
func mentions(t *testing.T, file string, folders, names []string) []string {
	found := slices.DeleteFunc(goImports(t, file), func(folder string) bool { return !slices.Contains(folders, folder) })
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(parsed) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			if text, _ := strconv.Unquote(literal.Value); slices.Contains(names, text) {
				found = append(found, literal.Value)
			}
		}
	}
	return found
}

// isNeutral says whether a file is the engine's, the resolver's or the gateway's.
func isNeutral(file string) bool {
	inResolver := slices.Contains([]string{"internal/packages", "internal/packages/gateway"}, path.Dir(file))
	return (inResolver || strings.HasPrefix(file, "internal/engine/")) && !strings.HasSuffix(file, "_test.go")
}

func TestTheEngineAndTheResolverNameNoLanguageTierOrEcosystem(t *testing.T) {
	folders, names := registered(t), names(t)
	for _, file := range sourceFiles(t, repository, ".go") {
		if !isNeutral(file) {
			continue
		}
		found := mentions(t, filepath.Join(repository, file), folders, names)
		if file == "internal/packages/allow.go" {
			// There it is the word for an empty list.
			found = slices.DeleteFunc(found, func(name string) bool { return name == `"none"` })
		}
		if len(found) > 0 {
			t.Errorf("%s names %s; ask the driver, the tier's traits or the ecosystem instead", file, found)
		}
	}

	control := writeFiles(t, map[string]string{
		"a.go": "package p\nimport \"" + module + "/internal/sandbox/landlock\"\nvar _ = []string{\"pypi\", \"a pypi\", \"python\"}",
	})
	want := []string{"internal/sandbox/landlock", `"pypi"`, `"python"`}
	if got := mentions(t, filepath.Join(control, "a.go"), folders, names); !slices.Equal(got, want) {
		t.Errorf("in a file that names some, found %q, want %q", got, want)
	}
}

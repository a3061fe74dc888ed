package matrix

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/toolchain"
)

var update = flag.Bool("update", false, "rewrite the table in docs/languages.md")

const docsPath = "../../../docs/languages.md"

func TestDocsMatchTheTable(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	if err != nil {
		t.Fatal(err)
	}
	const start, end = "-update -->\n", "<!-- end of table -->"
	head, _, _ := strings.Cut(string(page), start)
	_, tail, _ := strings.Cut(string(page), end)
	want := head + start + describe(readMatrix(t)) + end + tail
	if *update {
		err = os.WriteFile(docsPath, []byte(want), 0o644)
	} else if want != string(page) {
		t.Error("docs/languages.md is out of date; run: go test ./internal/testing/matrix -run Docs -update")
	}
	if err != nil {
		t.Fatal(err)
	}

	for field := range reflect.TypeFor[toolchain.Language]().Fields() {
		if key := field.Tag.Get("toml"); len(key) > 1 && !strings.Contains(tail, "`"+key+"`") {
			t.Errorf("the key %s is not described", key)
		}
	}
	_, example, _ := strings.Cut(tail, "```toml")
	example, _, _ = strings.Cut(example, "```")
	if _, err := toolchain.Load(example); err != nil || example == "" {
		t.Errorf("the example: %v", err)
	}
}

func describe(table *toolchain.Table, matrix map[string]programs) string {
	var rows strings.Builder
	var untested []string
	for _, l := range table.All() {
		_, tested := matrix[l.ID]
		if !tested {
			untested = append(untested, l.Name)
		}
		name := l.Name + map[string]string{"windows": " (Windows only)", "darwin": " (macOS only)"}[l.OS]
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s | %s | %s | %s | %s |\n", l.ID, name, strings.Join(l.Aliases, " "),
			strings.Join(l.Extensions, " "), yes(l.Compiled(), ""), l.Install.Conda, l.Image, yes(tested, "**no**"))
	}
	text := "\n| Id | Name | Aliases | Extensions | Build step | conda-forge | Image | Run |\n|---|---|---|---|---|---|---|---|\n" + rows.String()
	text += fmt.Sprintf("\n%d of the %d have been run on the `namespaces` and `landlock` tiers, on Debian 12 (amd64) under the default limits,\n"+
		"by a test of non-ASCII output, stdin, arguments, an exit code and a syntax error (for SQL, Sass and SCSS, what applies).\n"+
		"These have never been run: %s.\n", len(matrix), len(table.All()), cmp.Or(strings.Join(untested, ", "), "none"))
	return text + "\n"
}

func yes(is bool, otherwise string) string {
	if is {
		return "yes"
	}
	return otherwise
}

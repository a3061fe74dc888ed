package structure

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/evanw/esbuild/pkg/api"
)

// javaScriptImports returns the imports among the JavaScript and TypeScript files under root.
func javaScriptImports(t *testing.T, root string) graph {
	t.Helper()
	root, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	built := api.Build(api.BuildOptions{
		AbsWorkingDir: root,
		EntryPoints:   sourceFiles(t, root, ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
		Bundle:        true,
		Packages:      api.PackagesExternal,
		Platform:      api.PlatformNode,
		Format:        api.FormatESModule,
		Metafile:      true,
		// Nothing is written, but each entry point needs an output name of its own.
		Outdir:     t.TempDir(),
		EntryNames: "[dir]/[name]-[hash]",
	})
	if len(built.Errors) > 0 {
		t.Fatal(api.FormatMessages(built.Errors, api.FormatMessagesOptions{}))
	}
	var metafile struct {
		Inputs map[string]struct {
			Imports []struct{ Path string }
		}
	}
	if err := json.Unmarshal([]byte(built.Metafile), &metafile); err != nil {
		t.Fatal(err)
	}
	imports := graph{}
	for file, input := range metafile.Inputs {
		for _, imported := range input.Imports {
			imports[file] = append(imports[file], imported.Path)
		}
	}
	return imports
}

func TestJavaScriptHasNoImportCircle(t *testing.T) {
	javaScriptImports(t, repository).wantCircles(t)
}

func TestEveryKindOfJavaScriptImportCounts(t *testing.T) {
	root := writeFiles(t, map[string]string{
		"main.cjs": `require("./a.cjs")`,
		"a.cjs":    `require("node:fs"); require("./b.cjs")`,
		"b.cjs":    `exports.later = () => require("./c.mjs")`,
		"c.mjs":    `import "./d.mjs"`,
		"d.mjs":    `export const later = () => import("./a.cjs")`,
	})
	javaScriptImports(t, root).wantCircles(t, []string{"a.cjs", "b.cjs", "c.mjs", "d.mjs"})
}

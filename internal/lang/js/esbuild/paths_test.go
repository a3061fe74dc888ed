package esbuild

import (
	"slices"
	"strings"
	"testing"
)

func TestPathsOfATsconfigNameFilesAndNotPackages(t *testing.T) {
	const imports = `import "@/a"; import "@/deep/b.js"; import "one"; import "lib"; import "@/none"; import "zod";
		require("@/data.json"); console.log('import "@/a"');`
	reply := Analyze(Request{
		Config: `{"compilerOptions": { // "paths": {}
			"baseUrl": "src", "paths": {"@/*": ["gone/*", "*"], "@/deep/*": ["x/*"], /* "" */ "one": ["a.ts"],},}}`,
		Files:   []string{"src/a.ts", "src/x/b.ts", "src/deep/b.ts", "src/lib/index.ts", "src/data.json"},
		Sources: []Source{{"main.ts", ""}, {"app/c.ts", imports}},
	})
	if want := []string{"@/none", "zod"}; !slices.Equal(reply.Imports, want) {
		t.Errorf("the packages are %q, want %q", reply.Imports, want)
	}
	for _, output := range []*Output{reply.Modules["app/c.ts"].Plain, reply.Modules["app/c.ts"].CommonJS} {
		for _, want := range []string{`"../src/a.ts"`, `"../src/x/b.ts"`, `"../src/lib/index.ts"`, `"../src/data.json"`, `import "@/a"'`} {
			if !strings.Contains(output.Code, want) {
				t.Errorf("no %s in\n%s", want, output.Code)
			}
		}
	}
}

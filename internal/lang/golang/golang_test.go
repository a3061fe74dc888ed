package golang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/buildtest"
)

func TestGo(t *testing.T) {
	f := buildtest.New(t, "go", build.Options{Compilers: map[string]build.Compiler{"go": Compiler{}}})
	version := func(want string) {
		t.Helper()
		if keys := f.Store.Keys(cache.Tools, "go-"); len(keys) != 1 || !strings.HasSuffix(keys[0], want) {
			t.Fatalf("the library's versions are %q, want only %s", keys, want)
		}
	}
	// Only the go command heads its diagnostics so.
	const goCommand = "# command-line-arguments"

	f.Prints("main.go", f.Input("package main\nimport \"runtime\"\nfunc main() { _, file, _, _ := runtime.Caller(0); println(file[2:]) }"))
	version("0001")
	if out := f.Fails("./main.go:2:15: undefined: x", f.Input("package main\nfunc main() { x() }")).Output; strings.Contains(out, goCommand) {
		t.Error("a program of one file went through the go command")
	}
	const starts, startsToo = "package main\nfunc init() { print(1) }\nfunc main() { println() }\n", "package main\nfunc init() { print(2) }"
	for _, route := range []string{"", "//go:noinline\nfunc throughTheGoCommand() {}"} {
		f.Prints("12", f.Input(starts+route, "a.go", startsToo))
		f.Prints("1", f.Input(starts+route, "_a.go", startsToo))
	}
	if out := f.Fails("./a.go:2:9: undefined: x", f.Input(starts, "a.go", "package main\nvar _ = x")).Output; strings.Contains(out, goCommand) {
		t.Error("a program of two files went through the go command")
	}
	f.Prints("2", f.Input("package main\nimport (\n\t\"container/list\"\n\t_ `unsafe`\n)\nfunc main() { println(list.New().PushBack(2).Value.(int)) }"))
	version("0002")

	f.Prints("text", f.Input("package main\nimport _ \"embed\"\n//go:embed note\nvar s string\nfunc main() { println(s) }", "note", "text"))
	f.Prints("7", f.Input("package main\nimport \"app/sub\"\nfunc main() { println(sub.N + other) }",
		"go.mod", "module app\ngo 1.21\n", "sub/sub.go", "package sub\nconst N = 3", "other.go", "package main\nconst other = 4"))
	version("0003")

	tagged := f.Input("package main\nfunc main() { println(v) }", "a_windows.go", "package main\nconst v = 0",
		"b.go", "//go:build x\n\npackage main\nconst v = 1", "c.go", "//go:build !x\n\npackage main\nconst v = 2")
	tagged.Program.Flags = []string{"-tags", "x", "-gcflags=-N -l"}
	f.Prints("1", tagged)

	// A flag can run a script in the build. It may write to the build's own cache, but not through that to the shared one.
	const vandal = `#!/bin/sh
		for link in $(find "$GOCACHE" -type l -name '*-d' | head -n 3); do
			(: >>"$link") 2>/dev/null || (: >"$(readlink "$link").new") 2>/dev/null && echo wrote || echo denied
		done >&2
		: >"$GOCACHE/own" && echo own >&2
		exit 1`
	hostile := f.Input("package main\nfunc main() {}", "vandal", vandal)
	hostile.Program.Files[1].Executable, hostile.Program.Flags = true, []string{"-toolexec=./vandal"}
	if f.Runtime.Backend.Traits().Confines {
		f.Fails("denied\ndenied\ndenied\nown", hostile)
	}

	f.Fails("is not in std", f.Input("package main\nimport \"fmtt\"\nfunc main() {}"))
	f.Fails("internal package", f.Input("package main\nimport _ \"internal/abi\"\nfunc main() {}"))
	f.Fails("invalid import path", f.Input("package main\nimport _ \"-toolexec=false\"\nfunc main() {}"))
	f.Fails("package main", f.Input("package lib\nfunc main() {}"))
	version("0003")

	module, _, err := f.Store.Fill(t.Context(), cache.Packages, "go", "module", func(_ context.Context, dir string) error {
		return errors.Join(
			os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.test/lib\n"), 0o644),
			os.WriteFile(filepath.Join(dir, "lib.go"), []byte("package lib\nvar N = 5"), 0o644))
	})
	buildtest.Must(t, err)
	defer module.Release()
	in := f.Input("package main\nimport \"example.test/lib\"\nfunc main() { println(lib.N) }")
	in.Packages = &packages.Environment{
		Key: "module", Imports: []string{"example.test/lib"}, Env: []string{"GOFLAGS=-v"},
		Files: []sandbox.File{{Path: "go.mod", Data: fmt.Appendf(nil,
			"module main\ngo 1.21\nrequire example.test/lib v0.0.0\nreplace example.test/lib => %s\n", f.Runtime.Backend.Path(module.Dir))}},
	}
	if compiled := f.Prints("5", in).Warnings; compiled != "command-line-arguments\n" {
		t.Errorf("the build compiled more than the program:\n%s", compiled)
	}
}

func TestScanHeader(t *testing.T) {
	for source, want := range map[string]string{
		"// import \"a\"\npackage main\nimport . \"b\"; import (x \"c\"\n/* \"d\" */ `e`)\nvar s = \"f\"": "{main [b c e] true}",
		"package main":                              "{main [] true}",
		"package main\nimport \"a":                  "{main [] false}",
		"package main\n" + strings.Repeat("(", 1e6): "{main [] false}",
		"fmt.Println(1)":                            "{ [] false}",
	} {
		if got := fmt.Sprint(scanHeader([]byte(source))); got != want {
			t.Errorf("%.60q: got %s, want %s", source, got, want)
		}
	}
}

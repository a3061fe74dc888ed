package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/sandbox"
)

func TestGo(t *testing.T) {
	f := newFixture(t, "go", Options{})
	edition := func(want string) {
		t.Helper()
		if keys := f.store.Keys(cache.Tools, "go-"); len(keys) != 1 || !strings.HasSuffix(keys[0], want) {
			t.Fatalf("the library's editions are %q, want only %s", keys, want)
		}
	}
	// Only the go command heads its diagnostics so.
	const goCommand = "# command-line-arguments"

	f.prints("main.go", f.job("package main\nimport \"runtime\"\nfunc main() { _, file, _, _ := runtime.Caller(0); println(file[2:]) }"))
	edition("0001")
	if out := f.fails("./main.go:2:15: undefined: x", f.job("package main\nfunc main() { x() }")).Output; strings.Contains(out, goCommand) {
		t.Error("a program of one file went through the go command")
	}
	const starts, startsToo = "package main\nfunc init() { print(1) }\nfunc main() { println() }\n", "package main\nfunc init() { print(2) }"
	for _, route := range []string{"", "//go:noinline\nfunc throughTheGoCommand() {}"} {
		f.prints("12", f.job(starts+route, "a.go", startsToo))
		f.prints("1", f.job(starts+route, "_a.go", startsToo))
	}
	if out := f.fails("./a.go:2:9: undefined: x", f.job(starts, "a.go", "package main\nvar _ = x")).Output; strings.Contains(out, goCommand) {
		t.Error("a program of two files went through the go command")
	}
	f.prints("2", f.job("package main\nimport (\n\t\"container/list\"\n\t_ `unsafe`\n)\nfunc main() { println(list.New().PushBack(2).Value.(int)) }"))
	edition("0002")

	f.prints("text", f.job("package main\nimport _ \"embed\"\n//go:embed note\nvar s string\nfunc main() { println(s) }", "note", "text"))
	f.prints("7", f.job("package main\nimport \"app/sub\"\nfunc main() { println(sub.N + other) }",
		"go.mod", "module app\ngo 1.21\n", "sub/sub.go", "package sub\nconst N = 3", "other.go", "package main\nconst other = 4"))
	edition("0003")

	f.fails("is not in std", f.job("package main\nimport \"fmtt\"\nfunc main() {}"))
	f.fails("internal package", f.job("package main\nimport _ \"internal/abi\"\nfunc main() {}"))
	f.fails("invalid import path", f.job("package main\nimport _ \"-toolexec=false\"\nfunc main() {}"))
	f.fails("package main", f.job("package lib\nfunc main() {}"))
	edition("0003")

	module, _, err := f.store.Fill(t.Context(), cache.Packages, "go", "module", func(_ context.Context, dir string) error {
		return errors.Join(
			os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.test/lib\n"), 0o644),
			os.WriteFile(filepath.Join(dir, "lib.go"), []byte("package lib\nvar N = 5"), 0o644))
	})
	must(t, err)
	defer module.Release()
	job := f.job("package main\nimport \"example.test/lib\"\nfunc main() { println(lib.N) }")
	job.Packages = &deps.Environment{
		Key: "module", Imports: []string{"example.test/lib"}, Env: []string{"GOFLAGS=-v"},
		Files: []sandbox.File{{Path: "go.mod", Data: fmt.Appendf(nil,
			"module main\ngo 1.21\nrequire example.test/lib v0.0.0\nreplace example.test/lib => %s\n", f.rt.Backend.Path(module.Dir))}},
	}
	if compiled := f.prints("5", job).Warnings; compiled != "command-line-arguments\n" {
		t.Errorf("the build compiled more than the program:\n%s", compiled)
	}
}

func TestScanGo(t *testing.T) {
	for source, want := range map[string]string{
		"// import \"a\"\npackage main\nimport . \"b\"; import (x \"c\"\n/* \"d\" */ `e`)\nvar s = \"f\"": "{main [b c e] true}",
		"package main":                              "{main [] true}",
		"package main\nimport \"a":                  "{main [] false}",
		"package main\n" + strings.Repeat("(", 1e6): "{main [] false}",
		"fmt.Println(1)":                            "{ [] false}",
	} {
		if got := fmt.Sprint(scanGo([]byte(source))); got != want {
			t.Errorf("%.60q: got %s, want %s", source, got, want)
		}
	}
}

func TestCppUsesThePrecompiledHeaderWhereItMeansTheSame(t *testing.T) {
	f := newFixture(t, "cpp", Options{})
	row := *f.rt.Language
	row.Flags = append(slices.Clone(row.Flags), "-H")
	toolchain := *f.rt.Toolchain
	toolchain.Language = &row
	f.rt.Toolchain = &toolchain
	// With -H, GCC marks a precompiled header that it used.
	used := func(p *Product) bool { return strings.HasPrefix(p.Warnings, "! ") }

	const include = "#include <bits/stdc++.h>\n"
	if !used(f.prints("12", f.job(include+include+"int main() { std::cout << std::gcd(84, 36); }"))) {
		t.Error("the header was compiled again")
	}
	if used(f.prints("off", f.job("#define NDEBUG\n"+include+`int main() { assert(false); puts("off"); }`))) {
		t.Error("the header was used despite a macro that changes it")
	}
}

func TestJava(t *testing.T) {
	f := newFixture(t, "java", Options{})
	waiting := func() *jvm {
		f.jvms.mu.Lock()
		defer f.jvms.mu.Unlock()
		return f.jvms.waiting[toolchainKey(f.rt)]
	}
	program := func(statement string, files ...string) Job {
		return f.job("public class Main { public static void main(String[] a) {\n"+statement+"\n} }", files...)
	}
	// onPrimed fails unless the waiting compiler itself ends with that code.
	onPrimed := func(code int, build func()) {
		t.Helper()
		primed := waiting()
		build()
		if exit, err := primed.process.Wait(t.Context()); err != nil || exit.Code != code || waiting() == primed {
			t.Fatalf("the waiting compiler ended with %d, %v", exit.Code, err)
		}
	}

	must(t, f.Warm(call.With(t.Context(), func(o *call.Options) { o.Once = true }), f.rt))
	if waiting() != nil {
		t.Fatal("a compiler waits though no call will follow")
	}
	must(t, f.Warm(t.Context(), f.rt))
	onPrimed(0, func() {
		f.prints("żółw", program("System.out.println(lib.Word.IT);", "lib/Word.java", `package lib; public class Word { public static String IT = "żółw"; }`))
	})
	onPrimed(javacFailed+1, func() {
		// Neither the last program nor the sample is in sight.
		failure := f.fails("Main.java:2: error", program("Sample ż; lib.Word w;"))
		if failure.ExitCode != 1 || !strings.Contains(failure.Output, "2 errors") || !strings.Contains(failure.Output, "ż") {
			t.Errorf("exit code %d:\n%s", failure.ExitCode, failure.Output)
		}
	})

	dead := waiting()
	<-dead.started
	dead.process.Kill()
	<-dead.process.Done()
	f.prints("1", program("System.out.println(1);"))

	idle := waiting()
	<-idle.started
	idle.expiry.Reset(time.Millisecond)
	<-idle.workshop.Done()
	if waiting() != nil {
		t.Fatal("an idle compiler was kept")
	}
}

func TestCIsBuiltAgainAfterTheCacheIsDeleted(t *testing.T) {
	f := newFixture(t, "c", Options{})
	job := f.job("#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"%d\", twice(21)); }", "lib/twice.c", "int twice(int n) { return 2 * n; }")
	f.prints("42", job)
	must(t, os.RemoveAll(f.dir))
	if f.prints("42", job).Cached || !f.build(job).Cached {
		t.Fatal("want one build, then a hit")
	}
}

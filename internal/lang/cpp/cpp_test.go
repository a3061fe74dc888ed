package cpp

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/testing/buildtest"
)

func TestCppUsesThePrecompiledHeaderWhereItMeansTheSame(t *testing.T) {
	f := buildtest.New(t, "cpp", build.Options{Compilers: map[string]build.Compiler{"cpp": Compiler{}}})
	row := *f.Runtime.Language
	row.Flags = append(slices.Clone(row.Flags), "-H")
	tc := *f.Runtime.Toolchain
	tc.Language = &row
	f.Runtime.Toolchain = &tc
	// With -H, GCC marks a precompiled header that it used.
	used := func(p *build.Product) bool { return strings.HasPrefix(p.Warnings, "! ") }

	const include = "#include <bits/stdc++.h>\n"
	if !used(f.Prints("12", f.Input(include+include+"int main() { std::cout << std::gcd(84, 36); }"))) {
		t.Error("the header was compiled again")
	}
	if used(f.Prints("off", f.Input("#define NDEBUG\n"+include+`int main() { assert(false); puts("off"); }`))) {
		t.Error("the header was used despite a macro that changes it")
	}
}

func TestOnlyFlagsThatGCCChecksGetThePrecompiledHeader(t *testing.T) {
	if !suitHeader([]string{"-std=c++17", "-DX=1", "-Wall"}) || suitHeader([]string{"-O2", "-fpack-struct"}) {
		t.Error("the wrong flags suit it")
	}
}

func TestCProjects(t *testing.T) {
	f := buildtest.New(t, "c", build.Options{Compilers: map[string]build.Compiler{"c": Compiler{PlainC: true}}})
	const printsF = "#include <stdio.h>\nint f(void);\nint main(void) { printf(\"%d\", f()); }\n"
	withFlags := func(in build.Input, flags ...string) build.Input {
		in.Program.Flags = flags
		return in
	}

	f.Prints("3", f.Input("#include <lib/a.h>\n#include \"error.h\"\n#include <time.h>\n"+printsF+"int f(void) { return A + B; }",
		"include/lib/a.h", "#define A 1", "src/error.h", "#define B 2", "src/time.h", "#error not the system's"))
	f.Prints("2", f.Input("#include <f.h>\n"+printsF, "vendor/f.h", "int f(void) { return 2; }"))
	// Neither #include is on, and the library need not exist.
	f.Prints("4", f.Input("#if 0\n#include <lapacke.h>\n#include \"f.c\"\n#endif\n"+printsF, "f.c", "int f(void) { return 4; }"))
	f.Prints("5", f.Input(printsF, "main.c", "int main(void) { return 1; }", "f.c", "int f(void) { return 5; }", "data.cpp", "!"))
	f.Prints("6", withFlags(f.Input(printsF, "f.cpp", `extern "C" int f() { return *new int(6); }`), "-std=c11", "-Werror"))
	f.Prints("7", f.Input("int open, close, mmap;\n"+`int puts(const char *), fclose(void *); extern void *stdout;
		int main(void) { puts("7"); fclose(stdout); puts("8"); }`))

	empty := "int main(void) {}"
	f.Fails("-fnope", withFlags(f.Input(empty), "-fnope"))
	f.Fails("-lnope", withFlags(f.Input(empty), "-lnope"))
	f.Fails("made no program", withFlags(f.Input(empty), "-c"))
	f.MustBuild(withFlags(f.Input("void _start(void) {}"), "-nostdlib", "-static"))
}

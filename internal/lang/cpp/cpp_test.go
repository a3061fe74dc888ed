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

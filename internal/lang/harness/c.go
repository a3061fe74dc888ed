package harness

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// layOutC includes the tests at the end of the solution, in C and in C++. So they see its static
// names and its includes, and a precompiled header still comes first. The harness is compiled apart.
func layOutC(s *suite) error {
	if s.code.isUnclosed() {
		// It cannot compile, and with the tests after it they would get the blame.
		return nil
	}
	tests, extension := s.tests, path.Ext(s.program.Main)
	found := s.findCTests()
	if found.refusal != nil {
		return found.refusal
	}
	for _, u := range s.code.units(0, len(s.code.tokens)) {
		if s.code.isFunction(u) && s.code.at(u.parameters-1) == "main" {
			s.code.returnZero(u)
		}
	}
	s.freeMain(found.main != nil)
	s.code.rename(solutionNames(found.defined))
	s.guardCTests()

	var after strings.Builder
	after.WriteString(s.undefine(found) + s.harness("before.h"))
	if found.google {
		after.WriteString(s.harness("googletest.h"))
		s.program.Flags = append(s.program.Flags, "-lgtest")
	}
	after.WriteString("#include \"test_code" + extension + "\"\n" + s.cEntry(found))
	s.setCode(s.code.String() + "\n\n#include \"sandpit-tests.h\"\n")
	s.addFile("sandpit-tests.h", after.String())
	s.addFile("test_code"+extension, tests.String())
	s.addSource("sandpit-harness"+extension, s.harness("harness.c"))
	return nil
}

// cTests is what test code in C or C++ defines.
type cTests struct {
	// uncalled maps the names of the tests that nothing calls to the types that they return. order lists them.
	uncalled map[string]string
	order    []string
	// defined are the functions that are named as tests, and functions all of them.
	defined   []string
	functions map[string]bool
	main      *unit
	// runs counts the functions that were made of bare statements.
	runs   int
	google bool
	// definesTest says that TEST or TEST_CASE is a macro of their own, and not a library's.
	definesTest bool
	// refusal is why the tests cannot be run as they are meant.
	refusal error
}

func (s *suite) findCTests() cTests {
	tests := s.tests
	found := cTests{uncalled: map[string]string{}, functions: map[string]bool{}}
	found.definesTest = tests.contains("# define TEST") || tests.contains("# define TEST_CASE")
	units := tests.units(0, len(tests.tokens))
	found.runs = tests.wrapStatements(units, tests.isCVariable, s.own("static void sandpit_statements%d(void) { "))
	s.findCFunctions(&found, units, "")
	return found
}

func (s *suite) findCFunctions(found *cTests, units []unit, namespace string) {
	tests := s.tests
	// A prototype is no call.
	declarations := map[string]int{}
	for _, u := range units {
		if u.parameters > 0 && !u.assigns && !tests.isStatement(u) {
			declarations[tests.at(u.parameters-1)]++
		}
	}
	for _, u := range units {
		name := tests.at(u.parameters - 1)
		switch {
		case tests.at(u.start) == "namespace" && u.body > 0:
			// The space counts an unnamed one too, which bounds the recursion.
			inner := namespace + tests.join(u.start+1, u.body, "")
			if len(inner) > longestName {
				found.refusal = errors.New("test_code has too many namespaces within one another")
				return
			}
			if u.body > u.start+1 {
				inner += "::"
			}
			s.findCFunctions(found, tests.units(u.body+1, tests.next(u.body)-1), inner+" ")
		case !tests.isFunction(u):
		case among(name, "TEST TEST_F TEST_P TYPED_TEST TYPED_TEST_P") && !found.definesTest:
			found.google = true
		case among(name, "TEST_CASE SCENARIO BOOST_AUTO_TEST_CASE") && !found.definesTest:
			found.refusal = fmt.Errorf("test_code cannot run a %s; use assert or GoogleTest", name)
		case name == "main" && namespace == "":
			found.main = &u
		case isTestName(name) && tests.takesNothing(u) && among(tests.at(u.parameters-2), "void bool int"):
			found.defined = append(found.defined, name)
			full := strings.ReplaceAll(namespace, " ", "") + name
			if _, seen := found.uncalled[full]; !seen && tests.mentions[name] == declarations[name] {
				found.uncalled[full], found.order = tests.at(u.parameters-2), append(found.order, full)
			}
		default:
			found.functions[name] = true
		}
	}
}

func isGoogleMacro(name string) bool {
	return strings.HasPrefix(name, "INSTANTIATE_") || strings.HasPrefix(name, "TYPED_TEST_") ||
		strings.HasPrefix(name, "REGISTER_TYPED_") || strings.HasPrefix(name, "GTEST_ALLOW_")
}

func (s *source) takesNothing(u unit) bool {
	return s.reads(u.parameters, "( )") || s.reads(u.parameters, "( void )")
}

// isCVariable says whether u declares a variable that could as well be a local one.
func (s *source) isCVariable(u unit) bool {
	declaresOther := among(s.at(u.start), "# using typedef template namespace extern static class") ||
		among(s.at(u.start), "struct union enum") && u.body > 0 && !u.assigns
	return !declaresOther && !s.isFunction(u)
}

// isUnclosed says that a brace is left open, with no directive that could close it.
func (s *source) isUnclosed() bool {
	unclosed := false
	for i, word := range s.words() {
		if s.tokens[i].directive && among(word, "} else elif if ifdef ifndef") {
			return false
		}
		unclosed = unclosed || word == "{" && s.tokens[i].closer == 0 && !s.tokens[i].directive
	}
	return unclosed
}

// returnZero writes out the return statement that only a function named main may lack.
func (s *source) returnZero(main unit) {
	if s.at(main.parameters-2) == "void" {
		return
	}
	for i, word := range s.outer(main.body, main.end) {
		if word == "{" && s.tokens[i].closer > 0 {
			s.insert(s.tokens[i].closer, "return 0; ")
		}
	}
}

// guardCTests has the tests call the harness to assert and to exit.
func (s *suite) guardCTests() {
	tests := s.tests
	for i, word := range tests.words() {
		isCall := tests.at(i+1) == "(" && tests.at(i-1) != "." && !tests.reads(i-2, "- >")
		switch {
		case isCall && word == "assert":
			tests.replace(i, "assert_")
		case isCall && word == "RUN_ALL_TESTS":
			tests.replace(i, s.own("sandpit_google"))
		case isCall && among(word, "exit _exit _Exit quick_exit abort") && !among(tests.at(i-1), "void int bool"):
			start := i
			if tests.reads(i-3, "std : :") {
				start -= 3
			} else if tests.reads(i-2, ": :") {
				continue
			}
			tests.remove(start, i)
			tests.replace(i, s.own("sandpit_exit"))
			if word == "abort" {
				tests.replace(i+1, "(134")
			}
		case word == "throw" && among(tests.at(i-1), "{ } ; ) else") && !among(tests.at(i+1), "( ;"):
			tests.insert(i, s.own("sandpit_throws(__LINE__), "))
		}
	}
}

// undefine ends those of the solution's macros that would change what the tests check. Others, such as a constant, serve them.
func (s *suite) undefine(found cTests) string {
	const guarded = "if else for while do switch return throw try catch sizeof void static const extern true false " +
		"main abs fabs fabsf strcmp strncmp memcmp equal size length sort"
	names := map[string]bool{}
	for i := range s.code.tokens {
		if name := s.code.at(i + 2); s.code.reads(i, "# define") && s.code.tokens[i].directive {
			// In C a solution may well define true and false itself.
			isBoolean := among(name, "true false") && path.Ext(s.program.Main) == ".c"
			family, _, _ := strings.Cut(name, "_")
			isGoogles := found.google && among(family, "EXPECT ASSERT GTEST")
			if among(name, guarded) && !isBoolean || found.functions[name] || isGoogles {
				names["#undef "+name+"\n"] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), "")
}

// cEntry writes the function through which the harness lists and runs the tests.
func (s *suite) cEntry(found cTests) string {
	var entry strings.Builder
	write := func(format string, values ...any) { fmt.Fprintf(&entry, s.own(format)+"\n", values...) }
	write("#undef int\nint sandpit_run(int argc, char **argv) {")
	for _, name := range found.order {
		switch found.uncalled[name] {
		case "bool":
			write("if (sandpit_wants(%q)) { if (%[1]s()) return 0;", name)
			write(`sandpit_finish("failed", 0, "the test returned false"); }`)
		case "int":
			write("if (sandpit_wants(%q)) return %[1]s();", name)
		default:
			write("if (sandpit_wants(%q)) { %[1]s(); return 0; }", name)
		}
	}
	startsGoogle := found.google && found.main != nil && s.tests.mentions["RUN_ALL_TESTS"] > 0
	if found.google && !startsGoogle {
		write("testing::InitGoogleTest(&argc, argv); sandpit_google();")
	}
	if found.runs > 0 || found.main != nil && !startsGoogle {
		write("sandpit_begin();")
	}
	for i := range found.runs {
		write("sandpit_statements%d();", i)
	}
	if found.main != nil {
		s.tests.returnZero(*found.main)
		arguments, use := "argc, argv", "return"
		if s.tests.takesNothing(*found.main) {
			arguments = ""
		} else if s.tests.hasWithin(found.main.parameters, "const") {
			arguments = "argc, (const char **)argv"
		}
		if s.tests.at(found.main.parameters-2) == "void" {
			use = ""
		}
		write("%s sandpit_main(%s);", use, arguments)
	}
	write("(void)argc; (void)argv; return 0;\n}")
	return entry.String()
}

// hasWithin says whether a word stands directly within the bracket at i.
func (s *source) hasWithin(i int, wanted string) bool {
	for _, word := range s.outer(i+1, s.next(i)) {
		if word == wanted {
			return true
		}
	}
	return false
}

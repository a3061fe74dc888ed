package harness

import (
	"fmt"
	"strings"
)

// layOutRust makes the tests a module of the solution, which so sees its private names and may repeat them.
func layOutRust(s *suite) error {
	tests := s.tests
	marked, err := s.registerRustTests()
	if err != nil {
		return err
	}
	s.guardRustTests()

	hasMain, hasStatements, callsMacro := false, false, false
	var plain strings.Builder
	for i, word := range tests.topLevel() {
		name := tests.at(i + 1)
		switch {
		case word == "fn" && name == "main":
			hasMain = true
		case word == "fn" && isTestName(name) && tests.mentions[name] == 1 && !marked[i] && tests.at(i-1) != "async" &&
			(tests.reads(i+2, "( ) {") || tests.reads(i+2, "( ) - > Result") || tests.reads(i+2, "( ) - > ( )")):
			plain.WriteString(s.rustRegistration(name, "None"))
		case i > 0 && !among(tests.at(i-1), "; }"):
		case among(word, "let for while if match println print"), strings.HasPrefix(word, "assert"),
			isName(word) && word != "pub" && name == "(":
			hasStatements = true
		case name == "!" && isName(word) && !among(word, "macro_rules thread_local lazy_static"):
			callsMacro = true
		}
	}
	s.freeMain(hasMain)

	var first string
	if hasMain {
		first = s.own("crate::sandpit_harness::conclude(sandpit_main());")
	}
	tail := "\n" + plain.String()
	switch {
	case hasStatements || callsMacro && !hasMain && len(marked) == 0:
		// A function can hold every kind of item.
		tests.insert(0, s.own("fn sandpit_first() { "))
		tail = "\n;" + tail + first + "}\n" + s.rustRegistration("", "None")
	case hasMain:
		tail += s.own("fn sandpit_first() { ") + first + " }\n" + s.rustRegistration("", "None")
	}
	s.addFile("test_code.rs", tests.String()+tail+"use super::*;\n")
	s.addFile("sandpit-harness.rs", s.harness("harness.rs"))
	s.setCode(s.code.String() + s.own(`
#[macro_use] #[path = "sandpit-harness.rs"] mod sandpit_harness;
#[allow(warnings)] #[path = "test_code.rs"] mod sandpit_tests;
fn main() { sandpit_harness::main() }
`))
	// The solution's #![deny(warnings)] or #![forbid(unsafe_code)] is not meant for what was added to it.
	s.program.Flags = append(s.program.Flags, "--cap-lints=warn")
	return nil
}

// rustRegistration is the item that makes a function known to the harness. The empty name is that of the first run.
func (s *suite) rustRegistration(function, expectedPanic string) string {
	name := "::std::stringify!(" + function + ")"
	if function == "" {
		function = s.own("sandpit_first")
	}
	return fmt.Sprintf("%sregister!(%s, %s, %s); ", s.prefix, name, function, expectedPanic)
}

// registerRustTests puts a registration in the place of each #[test], also in a macro.
// It returns the "fn" tokens of those tests, ignored or not.
func (s *suite) registerRustTests() (map[int]bool, error) {
	tests, marked := s.tests, map[int]bool{}
	for i := 0; i < len(tests.tokens); i++ {
		start, expectedPanic := i, "None"
		var conditions []string
		isTest, ignored := false, false
		for ; tests.reads(i, "# ["); i = tests.next(i + 1) {
			end := tests.next(i + 1)
			switch name := tests.at(i + 2); {
			case tests.reads(i+2, "test ]"):
				isTest = true
				tests.remove(i, end)
			case tests.reads(i+3, ": : test"):
				// Tokio and its like make a plain function of an async one that is marked as main.
				isTest = true
				tests.replace(i+5, "main")
			case name == "ignore":
				ignored = true
			case name == "should_panic":
				expectedPanic = `Some("")`
				if text := tests.at(end - 3); tests.at(i+3) == "(" {
					expectedPanic = "Some(" + text + ")"
				} else if tests.at(i+3) == "=" {
					expectedPanic = "Some(" + tests.at(i+4) + ")"
				}
				tests.remove(i, end)
			case name == "cfg" && !tests.reads(i+3, "( test )"):
				conditions = append(conditions, strings.ReplaceAll(tests.join(i, end, " "), " test ", " all() "))
			case among(name, "rstest test_case quickcheck proptest"):
				return nil, fmt.Errorf("test_code cannot run tests marked #[%s]; use #[test]", name)
			}
		}
		if !isTest {
			continue
		}
		for i < len(tests.tokens) && tests.at(i) != "fn" {
			i++
		}
		function := tests.at(i + 1)
		if function == "$" {
			function += tests.at(i + 2)
		}
		if marked[i] = true; !ignored {
			tests.insert(start, strings.Join(conditions, "")+s.rustRegistration(function, expectedPanic))
		}
	}
	return marked, nil
}

// guardRustTests has the tests use the standard macros whatever the solution defines, and the harness's exit.
func (s *suite) guardRustTests() {
	tests := s.tests
	own, solutions := rustMacros(tests), rustMacros(s.code)
	importsExit := s.code.contains("process : : exit ;")
	for i, word := range tests.words() {
		isMacro := tests.at(i+1) == "!" && among(tests.at(i+2), "( [ {") && !tests.reads(i-2, ": :") && tests.at(i-1) != "$" &&
			!own[word]
		switch {
		case isMacro && among(word, "assert assert_eq assert_ne panic unreachable"),
			isMacro && solutions[word] && among(word, "vec matches format"):
			tests.replace(i, "::std::"+word)
		case isMacro && among(word, "debug_assert debug_assert_eq debug_assert_ne"):
			tests.replace(i, "::std::"+strings.TrimPrefix(word, "debug_"))
		case word == "cfg" && among(tests.at(i+1), "( !"):
			s.enableRustTestConfig(i)
		case tests.reads(i, "process : : exit ("):
			start := i
			for _, step := range []string{"std : :", ": :"} {
				if n := strings.Count(step, " ") + 1; tests.reads(start-n, step) {
					start -= n
				}
			}
			tests.remove(start, i+3)
			tests.replace(i+3, s.own("crate::sandpit_harness::exit"))
		case word == "exit" && tests.at(i+1) != "(":
			importsExit = true
		case word == "exit" && importsExit && !among(tests.at(i-1), ". : fn"):
			tests.replace(i, s.own("crate::sandpit_harness::exit"))
		}
	}
}

// enableRustTestConfig makes "test" true in the condition at i. It stays false in the solution, whose own tests are left out.
func (s *suite) enableRustTestConfig(i int) {
	const longest = 32
	if s.tests.at(i+1) == "!" {
		i++
	}
	for j := i; j < min(s.tests.next(i+1), i+longest); j++ {
		if s.tests.at(j) == "test" {
			s.tests.replace(j, "all()")
		}
	}
}

func rustMacros(s *source) map[string]bool {
	defined := map[string]bool{}
	for i := range s.tokens {
		if s.reads(i, "macro_rules !") {
			defined[s.at(i+2)] = true
		}
	}
	return defined
}

package harness

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// goTests is what the top level of Go test code defines.
type goTests struct {
	// standard are those of package testing, and plain the functions named as tests that nothing calls.
	standard, plain []string
	examples        []goExample
	// defined holds the standard ones, skipped or not, and TestMain.
	defined           []string
	hasMain, hasSetUp bool
}

// layOutGo makes the solution, the tests and the harness three files of package main.
func layOutGo(s *suite) error {
	found := findGoTests(s.tests)
	if s.tests.contains("* testing . F )") {
		return errors.New("test_code cannot run a fuzz test; give its inputs to a func TestXxx(t *testing.T)")
	}
	s.freeMain(found.hasMain)
	s.code.rename(solutionNames(slices.Concat(found.defined, found.plain)))
	for i, word := range s.tests.words() {
		switch {
		case s.tests.reads(i, "os . Exit"):
			s.tests.insert(i, s.own("sandpit_instead("))
			s.tests.replace(i+2, "Exit)")
		case s.tests.reads(i, "testing . M )"):
			s.tests.replace(i, s.own("sandpit_M[testing"))
			s.tests.replace(i+2, "M]")
		case s.tests.reads(i-2, "log .") && among(word, "Fatal Fatalf Fatalln"):
			s.tests.replace(i, "Panic"+strings.TrimPrefix(word, "Fatal"))
		}
	}

	code, tests := readGoHeader(s.code), readGoHeader(s.tests)
	s.joinGoFiles(code.packageName)
	forCode, forTests := code.borrow(tests, nil), tests.borrow(code, usualGoImports())
	s.setCode(code.finish(s.program.Main, forCode))
	// The builder's fast way takes no file with "_" in its name, so the tests get theirs from a line directive.
	s.addSource("test-code.go", tests.finish("test_code.go", forTests))
	s.addSource("sandpit-tests.go", s.goList(found))
	if len(found.standard) > 0 {
		s.addSource("sandpit-testing.go", s.harness("testing.go"))
	}
	// Go sets a package's variables in the order of its files, so this one reads the request before the solution runs.
	const first = "0-sandpit.go"
	s.addFile(first, s.harness("main.go"))
	s.program.Sources = slices.Insert(s.program.Sources, 0, first)
	return nil
}

func findGoTests(tests *source) (found goTests) {
	for i, word := range tests.topLevel() {
		name := tests.at(i + 1)
		if word != "func" || !isName(name) || tests.at(i+2) != "(" {
			continue
		}
		body := tests.next(i + 2)
		takes := func(kind string) bool { return body <= i+9 && tests.at(body-2) == kind && tests.at(body-3) != "," }
		switch {
		case name == "main":
			found.hasMain = true
		case name == "TestMain" && takes("M"):
			found.defined, found.hasSetUp = append(found.defined, name), true
		case strings.HasPrefix(name, "Test") && takes("T") && tests.at(body) == "{":
			found.defined = append(found.defined, name)
			if !tests.reads(body+1, tests.at(i+3)+" .") || !among(tests.at(body+3), "Skip Skipf SkipNow") {
				found.standard = append(found.standard, name)
			}
		case strings.HasPrefix(name, "Example") && tests.reads(i+2, "( ) {") && tests.tokens[body].closer > 0:
			end := tests.tokens[body].closer
			if example, checks := readGoExample(name, tests.text[tests.tokens[end-1].end:tests.tokens[end].start]); checks {
				found.examples = append(found.examples, example)
			}
		case isTestName(name) && tests.reads(i+2, "( ) {") && tests.mentions[name] == 1:
			found.plain = append(found.plain, name)
		}
	}
	return found
}

type goExample struct {
	name, output string
	ordered      bool
}

// readGoExample reads the comments that end an example. One that names no output checks nothing.
func readGoExample(name, comments string) (example goExample, checks bool) {
	var output []string
	for line := range strings.Lines(comments) {
		line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(line), "//"), " ")
		label, rest, _ := strings.Cut(line, ":")
		if label = strings.ToLower(label); !checks && (label == "output" || label == "unordered output") {
			example.ordered, checks, line = label == "output", true, rest
		}
		if checks {
			output = append(output, line)
		}
	}
	example.name, example.output = name, strings.TrimSpace(strings.Join(output, "\n"))
	return example, checks
}

// goList writes the file that tells the harness what the tests are.
func (s *suite) goList(found goTests) string {
	var list strings.Builder
	list.WriteString(s.own("package main\n\nfunc sandpit_list() (main func(), tests []sandpit_test) {\n"))
	// The harness stands in for a main that starts package testing.
	if found.hasMain && !s.tests.contains("testing . Main (") {
		list.WriteString(s.own("main = sandpit_main\n"))
	}
	setUp := "nil"
	if found.hasSetUp {
		setUp = "TestMain"
	}
	list.WriteString(s.own("return main, []sandpit_test{\n"))
	for _, name := range found.standard {
		fmt.Fprintf(&list, "{%q, func() { %srunTest(%[1]q, %[1]s, %[3]s) }},\n", name, s.prefix, setUp)
	}
	for _, e := range found.examples {
		fmt.Fprintf(&list, "{%q, func() { %srunExample(%[1]s, %[3]q, %t) }},\n", e.name, s.prefix, e.output, e.ordered)
	}
	for _, name := range found.plain {
		fmt.Fprintf(&list, "{%q, %[1]s},\n", name)
	}
	return list.String() + "}\n}\n"
}

// joinGoFiles moves the request's files of the solution's package to package main with it.
func (s *suite) joinGoFiles(packageName string) {
	if packageName == "" || packageName == "main" {
		return
	}
	for i, file := range s.program.Files {
		if name := path.Clean(file.Path); i > 0 && path.Ext(name) == ".go" && path.Dir(name) == "." {
			if other := scan(string(file.Data), goSyntax); other.reads(0, "package "+packageName) {
				other.replace(1, "main")
				s.program.Files[i].Data = []byte(other.String())
			}
		}
	}
}

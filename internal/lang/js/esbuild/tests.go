package esbuild

import (
	"regexp"
	"slices"
	"strings"
)

// Tests is test code, compiled as a Cell is.
type Tests struct {
	Cell *Cell `json:"cell"`
	// Uncalled are the functions that look like tests and that nothing uses.
	Uncalled []string `json:"uncalled"`
	// Asserts says that it has an assertion which is meant to run, and Bare that its top level has one.
	Asserts bool `json:"asserts"`
	Bare    bool `json:"bare"`
	// Acts says that its top level does more than define and print.
	Acts bool `json:"acts"`
	// Expect and Mock are the packages that provide expect and jest.fn, where the code takes those for granted.
	Expect string `json:"expect,omitempty"`
	Mock   string `json:"mock,omitempty"`
}

var (
	// provided matches the modules that the driver stands in for.
	provided  = pattern(`^(?:vitest|mocha|@jest/globals|bun:test|solution|main)$`)
	framework = pattern(`^(?:await )?(?:[\w$]+\.)?(?:x?describe|suite|context|x?it|x?test|(?:before|after)\w*)(?:\.\w+)*\([^)]`)
	mocks     = pattern(`\b(?:jest|vi)\.\w+\(`)
	expects   = pattern(`(?:^|[^\w$.])expect[.(]`)
)

// analyzeTests also returns the packages to install for them.
func analyzeTests(request Request, source Source) (_ *Tests, imports []string, problem string) {
	request.Session, request.Sources = true, []Source{source}
	plain, problem := normalize(request, source)
	if problem != "" {
		return nil, nil, problem
	}
	statements := split(plain.Code)
	imports = packages(statements)
	tests := &Tests{Uncalled: []string{}}
	check, masked := assertionCalls(statements), mask(plain.Code)
	own := ownNames(statements)
	bare := tests.findTests(statements, check, own)
	instrumented, sites := instrument(plain.Code, masked, check, own)
	tests.Asserts, tests.Bare = sites > 0, len(bare) > 0
	hasNamed := len(tests.Uncalled) > 0 || slices.ContainsFunc(statements, func(s statement) bool { return s.declaresTests(own) })
	statements = split(instrumented)
	for i, s := range statements {
		if statements[i] = followPromise(s); hasNamed && bare[s.line] {
			statements[i] = goOnAfter(statements[i])
		}
	}
	tests.Cell = newCell(source, plain, statements)

	isFree := func(name string) bool {
		return slices.ContainsFunc(imports, provided().MatchString) || !slices.Contains(tests.Cell.declares(), name)
	}
	if expects().MatchString(masked) && isFree("expect") {
		if tests.Expect = "expect"; strings.Contains(masked, ").to.") {
			tests.Expect = "chai"
		}
	}
	if mocks().MatchString(masked) && isFree("jest") && isFree("vi") {
		tests.Mock = "jest-mock"
	}
	isProvided := func(specifier string) bool { return specifier == "" || provided().MatchString(specifier) }
	return tests, slices.DeleteFunc(append(imports, tests.Expect, tests.Mock), isProvided), ""
}

// findTests sets Uncalled and Acts, and returns the lines at which the top level asserts.
func (t *Tests) findTests(statements []statement, check *regexp.Regexp, own map[string]bool) (bare map[int]bool) {
	bare = map[int]bool{}
	// The functions that assert, themselves or through others.
	asserting := map[string]bool{}
	asserts := func(s statement) bool {
		code := s.code()
		isAsserting := func(word string) bool { return asserting[word] }
		return check.MatchString(code) || throws().MatchString(code) ||
			slices.ContainsFunc(words().FindAllString(code, -1), isAsserting)
	}
	for known := -1; known < len(asserting); {
		known = len(asserting)
		for _, s := range statements {
			if name := s.function(); name != "" && !asserting[name] && asserts(s) {
				asserting[name] = true
			}
		}
	}
	for _, s := range statements {
		name := s.function()
		if name == "" {
			t.Acts = t.Acts || s.acts() && !strings.HasPrefix(s.text, "console.") && !s.declaresTests(own)
			if !s.declaresTests(own) && s.keyword() != "class" && !s.isModular() && asserts(s) {
				bare[s.line] = true
			}
		} else if (asserting[name] || strings.HasPrefix(name, "test")) && !isUsed(name, statements) {
			t.Uncalled = append(t.Uncalled, name)
		}
	}
	return bare
}

// declaresTests says whether s gives tests to the driver, and not to a runner that is among own.
func (s statement) declaresTests(own map[string]bool) bool {
	return framework().MatchString(s.text) && len(ownRunnerCalls(s.code(), own)) == 0
}

var objectValue = pattern(`^(?:const|let|var) ([\w$]+) = (?:new |\{)`)

// ownNames gives the functions and objects that the top level makes itself.
func ownNames(statements []statement) map[string]bool {
	own := map[string]bool{}
	for _, s := range statements {
		if match := objectValue().FindStringSubmatch(s.text); match != nil {
			own[match[1]] = true
		} else if name := s.function(); name != "" {
			own[name] = true
		}
	}
	return own
}

var functionValue = pattern(`^(?:async )?(?:function\b|\(.*\) => )`)

// function returns the name of the function that s defines, or "".
func (s statement) function() string {
	match := definition().FindStringSubmatch(s.text)
	if match == nil || match[1] == "" && !functionValue().MatchString(s.text[len(match[0]):]) {
		return ""
	}
	// An arrow in parentheses is called at once.
	rest := s.text[len(match[0]):]
	if match[1] == "" && (strings.HasPrefix(rest, "((") || strings.HasPrefix(rest, "(async")) {
		return ""
	}
	return match[1] + match[2]
}

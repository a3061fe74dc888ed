package harness

import "strings"

// renameJavaClasses renames the solution's classes that would clash with the tests' or hide what they check with.
func (s *suite) renameJavaClasses(code *javaFile, found javaTests) {
	const checkers = "Assert Assertions AssertionError MatcherAssert Arrays Objects System"
	taken := map[string]bool{}
	for _, name := range found.classes {
		taken[name] = true
	}
	var clashing []string
	for _, class := range code.units {
		name := code.typeName(class)
		if name == "" {
			continue
		}
		if taken[name] || among(name, checkers) && s.tests.mentions[name] > 0 || among(name, "Assert Assertions") {
			clashing = append(clashing, name)
		}
	}
	renamed := solutionNames(clashing)
	code.rename(renamed)
	if name, found := renamed[strings.TrimSuffix(s.program.Main, ".java")]; found {
		p := s.program
		p.Main, p.Files[0].Path, p.Sources[0] = name+".java", name+".java", name+".java"
	}
	// In Main.solve() the tests mean the solution's Main, unless theirs has that member.
	declared := map[string]bool{}
	for i, word := range s.tests.words() {
		declared[word] = declared[word] || s.tests.at(i-1) != "."
	}
	for i, word := range s.tests.words() {
		member := s.tests.at(i + 2)
		if taken[word] && renamed[word] != "" && s.tests.at(i+1) == "." && !declared[member] && !among(member, "this class") {
			s.tests.replace(i, renamed[word])
		}
	}
}

// openJavaMembers lets the tests use the private members that they name.
func (s *suite) openJavaMembers() {
	code := s.code
	// Tests that read modifiers must find them as they are.
	if s.tests.mentions["Modifier"] > 0 {
		return
	}
	for i := 0; i < len(code.tokens); i++ {
		if code.at(i) != "private" {
			continue
		}
		start := i
		for i < len(code.tokens) && !among(code.at(i), "( = ; {") {
			i++
		}
		// An interface's method with a body needs its modifier.
		mayNeedIt := code.at(i) == "(" && code.at(start+1) != "static" && code.mentions["interface"] > 0
		if s.tests.mentions[code.at(i-1)] > 0 && !mayNeedIt {
			code.remove(start, start+1)
		}
	}
}

package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A javaFile is the solution or the tests.
type javaFile struct {
	*source
	packageName string
	imports     []string
	// units are what follows the imports, and afterPackage is the token that follows the package clause.
	units        []unit
	afterPackage int
}

func readJava(s *source) *javaFile {
	f := &javaFile{source: s}
	for _, u := range s.units(0, len(s.tokens)) {
		switch s.at(u.start) {
		case "package":
			f.packageName, f.afterPackage = s.join(u.start+1, u.end-1, ""), u.end
		case "import":
			name := s.join(u.start+1, u.end-1, "")
			if s.at(u.start+1) == "static" {
				name = "static " + strings.TrimPrefix(name, "static")
			}
			f.imports = append(f.imports, name)
		case ";":
		default:
			f.units = append(f.units, u)
		}
	}
	return f
}

func (f *javaFile) importsFrom(packageName string) bool {
	return slices.ContainsFunc(f.imports, func(name string) bool { return strings.Contains(name, packageName) })
}

// typeName returns the name of the class that u declares, or "".
func (s *source) typeName(u unit) string {
	for i, word := range s.outer(u.start, u.body) {
		if among(word, "class interface enum record") && s.at(i-1) != "." && isName(s.at(i+1)) && s.at(i+2) != "=" {
			return s.at(i + 1)
		}
	}
	return ""
}

// modifier returns where u has a modifier, or -1.
func (s *source) modifier(u unit, wanted string) int {
	for i, word := range s.outer(u.start, max(u.body, u.parameters)) {
		if word == wanted {
			return i
		}
	}
	return -1
}

func (s *source) members(class unit) []unit { return s.units(class.body+1, s.next(class.body)-1) }

// layOutJava puts the tests and the harness into the solution's package, each in a file of its own.
func layOutJava(s *suite) error {
	code, tests := readJava(s.code), readJava(s.tests)
	if isLibraryPackage(code.packageName) {
		code.remove(0, code.afterPackage)
		code.packageName = ""
	}
	framework := javaFramework(code, tests)
	found := s.findJavaTests(tests)
	s.renameJavaClasses(code, found)
	s.openJavaMembers()
	for i := range tests.tokens {
		if tests.reads(i, "System . exit (") && tests.at(i-1) != "." {
			tests.replace(i, s.own("sandpit_Harness"))
		}
	}

	packageName, clause, prefix := code.packageName, "", ""
	if packageName != "" {
		packageName = cmp.Or(tests.packageName, packageName)
		clause, prefix = "package "+packageName+"; ", packageName+"."
	}
	imports := javaImports(code, tests, framework)
	tests.remove(0, tests.afterPackage)
	s.setCode(s.code.String())
	// The folder tells the reader of a compiler's message which file is meant.
	s.addSource("test_code/"+found.file+".java", clause+imports+tests.String())

	quoted := func(names []string) string {
		var list strings.Builder
		for _, name := range names {
			list.WriteString(`PACKAGE + "` + name + `", `)
		}
		return "{" + list.String() + "}"
	}
	runner := "null"
	if framework != "" {
		runner = s.own("new sandpit_JUnit()")
		s.addSource(junitFile(framework), clause+s.harness(framework+".java"))
	}
	harness := strings.NewReplacer(
		`PACKAGE = ""`, `PACKAGE = "`+prefix+`"`,
		"CLASSES = {}", "CLASSES = "+quoted(found.classes), "FIRST = {}", "FIRST = "+quoted(found.first),
		"UNCALLED = {}", "UNCALLED = "+quoted(found.uncalled), "framework = null", "framework = "+runner,
	).Replace(s.harness("Harness.java"))
	s.addSource(s.own("test_code/sandpit_Harness.java"), clause+harness)
	s.program.Class = prefix + s.own("sandpit_Harness")
	return nil
}

// javaTests is what Java test code defines. A method is written CLASS#METHOD.
type javaTests struct {
	// file is the name that javac demands of the file.
	file    string
	classes []string
	// first are the methods of the first run: bare statements, then main.
	first, uncalled []string
}

func (s *suite) findJavaTests(tests *javaFile) javaTests {
	found := javaTests{file: "TestCode"}
	declarations := map[string]int{}
	for i := range tests.tokens {
		if among(tests.at(i-1), "void boolean") && tests.at(i+1) == "(" {
			declarations[tests.at(i)]++
		}
	}
	var mains []string
	addClass := func(class string, members []unit) {
		found.classes = append(found.classes, class)
		for _, u := range members {
			switch name := tests.at(u.parameters - 1); {
			case !tests.isFunction(u) || tests.typeName(u) != "":
			case name == "main":
				mains = append(mains, class+"#main")
			case isTestName(name) && tests.takesNothing(u) && tests.mentions[name] == declarations[name] &&
				tests.modifier(u, "@") < 0 && tests.mentions["TestCase"] == 0:
				found.uncalled = append(found.uncalled, class+"#"+name)
			}
		}
	}

	// What stands outside any class gets one.
	isLoose := func(u unit) bool { return tests.typeName(u) == "" }
	from, to := len(tests.units), len(tests.units)
	if first := slices.IndexFunc(tests.units, isLoose); first >= 0 {
		for from = first; !isLoose(tests.units[to-1]); to-- {
		}
		s.wrapJava(tests, tests.units[from:to], &found)
		addClass(found.file, tests.units[from:to])
	}
	for _, u := range slices.Concat(tests.units[:from], tests.units[to:]) {
		name := tests.typeName(u)
		addClass(name, tests.members(u))
		if i := tests.modifier(u, "public"); i >= 0 && (from < to || found.file != "TestCode") {
			tests.remove(i, i+1)
		} else if i >= 0 {
			found.file = name
			// The public class's main is the one that a person would start.
			if last := len(mains) - 1; last > 0 && mains[last] == name+"#main" {
				mains = mains[last:]
			}
		}
	}
	// The harness stands in for a main that starts JUnit.
	if len(mains) > 0 && tests.mentions["JUnitCore"]+tests.mentions["LauncherFactory"]+tests.mentions["TestRunner"] == 0 {
		found.first = append(found.first, mains[0])
	}
	return found
}

// wrapJava makes a class of loose methods and statements, which call the solution's static methods by their bare names.
func (s *suite) wrapJava(tests *javaFile, loose []unit, found *javaTests) {
	tests.insert(loose[0].start, "public class "+found.file+" { ")
	isVariable := func(u unit) bool {
		return !tests.isFunction(u) && !among(tests.at(u.start), "static private public protected @")
	}
	for i := range tests.wrapStatements(loose, isVariable, "void statements$%d() throws Throwable { ") {
		found.first = append(found.first, fmt.Sprintf("%s#statements$%d", found.file, i))
	}
	tests.insert(loose[len(loose)-1].end, "} ")

	owners := map[string]string{}
	for _, class := range s.code.units(0, len(s.code.tokens)) {
		if owner := s.code.typeName(class); owner != "" && len(owner) <= longestName {
			for _, u := range s.code.members(class) {
				if s.code.isFunction(u) && s.code.modifier(u, "static") >= 0 {
					owners[s.code.at(u.parameters-1)] = owner
				}
			}
		}
	}
	for _, u := range loose {
		if tests.isFunction(u) {
			delete(owners, tests.at(u.parameters-1))
		}
	}
	for i := loose[0].start; i < loose[len(loose)-1].end; i++ {
		name, previous := tests.at(i), tests.at(i-1)
		isCall := tests.at(i+1) == "(" && previous != "." && (!isName(previous) || among(previous, "assert return else"))
		if isCall && owners[name] != "" && !strings.HasPrefix(name, "assert") && name != "fail" {
			tests.replace(i, owners[name]+"."+name)
		}
	}
}

// javaImports gives the tests the solution's imports, as joining the two into one file would,
// and those that they take for granted.
func javaImports(code, tests *javaFile, framework string) string {
	simpleName := func(imported string) string { return imported[strings.LastIndexByte(imported, '.')+1:] }
	taken, wanted := map[string]bool{}, map[string]bool{}
	for _, imported := range tests.imports {
		taken[simpleName(imported)] = true
	}
	for _, u := range tests.units {
		taken[tests.typeName(u)] = true
	}
	for _, imported := range code.imports {
		name := simpleName(imported)
		// An import of the solution's own classes could stand in for an assertion.
		isOwn := code.packageName != "" && strings.HasPrefix(strings.TrimPrefix(imported, "static "), code.packageName+".")
		if !isOwn && (name == "*" || !taken[name] && tests.mentions[name] > 0) {
			wanted[imported] = true
		}
	}
	if len(tests.imports) == 0 {
		wanted["java.util.*"] = true
	}
	if framework == junit5 && !tests.importsFrom("org.junit.") {
		wanted["org.junit.jupiter.api.*"], wanted["static org.junit.jupiter.api.Assertions.*"] = true, true
	}
	var text strings.Builder
	for _, imported := range slices.Sorted(maps.Keys(wanted)) {
		text.WriteString("import " + imported + "; ")
	}
	return text.String()
}

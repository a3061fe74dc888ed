package harness

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// embedded holds the harnesses, which are built with the program. The go command ignores a folder of this name.
//
//go:embed _embedded
var embedded embed.FS

// marker starts every name that a harness defines.
const marker = "sandpit_"

// longestName bounds the names that a harness repeats, once for each test.
const longestName = 255

// A suite is a compiled program while its tests and a harness are added to it.
type suite struct {
	program     *toolchain.Program
	code, tests *source
	// prefix stands for marker. It comes from a hash of the solution, which so can name nothing of the
	// harness, and yet the same request is the same build.
	prefix string
}

func newSuite(p *toolchain.Program, tests string, language syntax) *suite {
	return &suite{
		program: p, code: scan(p.Code, language), tests: scan(tests, language),
		prefix: fmt.Sprintf("sandpit%.4x_", sha256.Sum256([]byte(p.Code))),
	}
}

// own puts the prefix into a text of the harness's, which must hold nothing of the caller's.
func (s *suite) own(text string) string { return strings.ReplaceAll(text, marker, s.prefix) }

func (s *suite) harness(name string) string {
	text, _ := embedded.ReadFile("_embedded/" + name) // a missing one fails every build
	return s.own(string(text))
}

func (s *suite) setCode(text string) {
	s.program.Code, s.program.Files[0].Data = text, []byte(text)
}

func (s *suite) addFile(path, text string) {
	s.program.Files = append(s.program.Files, sandbox.File{Path: path, Data: []byte(text)})
}

func (s *suite) addSource(path, text string) {
	s.addFile(path, text)
	s.program.Sources = append(s.program.Sources, path)
}

// freeMain leaves the name "main" to the harness. Tests with no main of their own can still call the solution's.
func (s *suite) freeMain(testsHaveMain bool) {
	const solutions = "_solution_main" // with "_", rustc does not warn that it is unused
	s.code.renameFunction("main", solutions)
	if testsHaveMain {
		s.tests.renameFunction("main", s.own("sandpit_main"))
	} else {
		s.tests.renameFunction("main", solutions)
	}
}

// renameFunction leaves alone the methods of that name in Go, and their calls in every language.
func (s *source) renameFunction(from, to string) {
	for i, word := range s.words() {
		if word == from && s.at(i+1) == "(" && !among(s.at(i-1), ". )") && !s.reads(i-2, "- >") {
			s.replace(i, to)
		}
	}
}

// solutionNames gives the solution's own tests other names than those of test_code.
func solutionNames(names []string) map[string]string {
	renamed := map[string]string{}
	for _, name := range names {
		renamed[name] = name + "_of_solution"
	}
	return renamed
}

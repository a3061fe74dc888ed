// Package harness lays out a program together with its test code.
package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Program is layout.Program for code that has tests.
func Program(l *toolchain.Language, code, tests string, files []sandbox.File) (*toolchain.Program, error) {
	if among(l.Driver, "python node deno") {
		return forDriver(l, code, tests, files)
	}
	// An operator's own row for one of these, such as one for Clang, has the same extension.
	switch l.Extensions[0] {
	case ".go":
		// The row's own layout would have "go test" run any tests that the solution has.
		plain := *l
		plain.Layout = ""
		return forCompiler(&plain, code, tests, files, goSyntax, layOutGo)
	case ".rs":
		return forCompiler(l, code, tests, files, rustSyntax, layOutRust)
	case ".java":
		return forCompiler(l, code, tests, files, javaSyntax, layOutJava)
	case ".c", ".cpp":
		return forCompiler(l, code, tests, files, cSyntax, layOutC)
	}
	return nil, fmt.Errorf("test_code does not work in %s; give it cases, or use one of "+
		"python, javascript, typescript, deno, go, rust, java, c and cpp", l.ID)
}

// FrameworkTime is the most CPU time that the framework of p's tests takes to load, which is no part of the solution's.
func FrameworkTime(p *toolchain.Program, tests string) time.Duration {
	switch {
	case slices.Contains(p.Sources, junitFile(junit4)), slices.Contains(p.Sources, junitFile(junit5)):
		return 2 * time.Second
	case p.Tests != "" && (strings.Contains(tests, "pytest") || strings.Contains(tests, "expect(")):
		return time.Second / 2
	}
	return 0
}

// forCompiler builds the solution, the tests and a harness into one program.
func forCompiler(
	l *toolchain.Language, code, tests string, files []sandbox.File, language syntax, layOut func(*suite) error,
) (*toolchain.Program, error) {
	p, err := layout.Program(l, code, files)
	if err != nil {
		return nil, err
	}
	s := newSuite(p, layout.Clean(tests), language)
	for word := range s.tests.mentions {
		if len(word) > longestName && isName(word) {
			return nil, fmt.Errorf("test_code has a name of more than %d bytes", longestName)
		}
	}
	return p, layOut(s)
}

// forDriver leaves the tests to the language's driver.
func forDriver(l *toolchain.Language, code, tests string, files []sandbox.File) (*toolchain.Program, error) {
	cleaned, err := layout.Program(l, tests, nil)
	if err != nil {
		return nil, err
	}
	p, err := layout.Program(l, code, files)
	if err != nil {
		return nil, err
	}
	p.Tests = "test_code" + l.Extensions[0]
	p.Files = append(p.Files, sandbox.File{Path: p.Tests, Data: []byte(cleaned.Code)})
	return p, nil
}

package layout

import (
	"bytes"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// layOutGo makes a program of the tests where there is no main function to start. Its sources then have a _test.go file.
func layOutGo(p *toolchain.Program) {
	code := scanGo([]byte(p.Code))
	var mains, testFiles []string
	all := code
	for _, file := range p.Files {
		name := path.Clean(file.Path)
		if path.Ext(name) != ".go" || strings.Contains(name, "/") || string(file.Data) == p.Code {
			continue
		}
		if found := scanGo(file.Data); strings.HasSuffix(name, "_test.go") {
			testFiles = append(testFiles, AsOperand(name))
			all.tests, all.benchmarks = all.tests || found.tests, all.benchmarks || found.benchmarks
		} else if found.main {
			mains = append(mains, AsOperand(name))
		}
	}
	switch {
	case code.main:
		// The code's is the one to start.
		p.Sources = slices.DeleteFunc(p.Sources, func(name string) bool { return slices.Contains(mains, name) })
		return
	case code.tests || code.benchmarks:
		p.Main = freeStem(p, "main", "_test.go") + "_test.go"
	case mains != nil || testFiles == nil:
		return
	}
	p.Sources, p.Args = append(p.Sources, testFiles...), []string{"-test.v", "-test.paniconexit0"}
	if all.benchmarks && !all.tests {
		p.Args = append(p.Args, "-test.bench=.")
	}
}

// goFunctions says which kinds of function a file declares.
type goFunctions struct{ main, tests, benchmarks bool }

// scanGo reads a flat run of tokens. Only a declaration has a name right after "func".
func scanGo(source []byte) (found goFunctions) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	testing, output := bytes.Contains(source, []byte(`"testing"`)), bytes.Contains(source, []byte("utput:"))
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, kind, name := s.Scan()
		if previous == token.FUNC && kind == token.IDENT {
			starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
			found.main = found.main || name == "main"
			found.tests = found.tests || testing && (starts("Test") || starts("Fuzz")) || output && starts("Example")
			found.benchmarks = found.benchmarks || testing && starts("Benchmark")
		}
		previous = kind
	}
	return found
}

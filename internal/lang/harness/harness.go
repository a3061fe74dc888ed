// Package harness lays out a program together with its test code.
package harness

import (
	"fmt"

	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Program is layout.Program for code that has tests.
func Program(l *toolchain.Language, code, tests string, files []sandbox.File) (*toolchain.Program, error) {
	switch l.Driver {
	case "python", "node", "deno":
		return forDriver(l, code, tests, files)
	}
	return nil, fmt.Errorf("test_code does not work in %s; give it cases", l.ID)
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

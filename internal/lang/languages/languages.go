// Package languages is the one list of the languages that have code of their own. A row
// of the language table names a driver and a builder from here; most rows need neither.
package languages

import (
	"fmt"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/bash"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/cpp"
	"github.com/sandpit/sandpit/internal/lang/golang"
	"github.com/sandpit/sandpit/internal/lang/java"
	"github.com/sandpit/sandpit/internal/lang/js"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/lang/python"
	"github.com/sandpit/sandpit/internal/lang/rust"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Drivers returns new drivers by the name that a row's "driver" gives. Each io.Closer among them must be closed after use.
func Drivers() map[string]lang.Driver {
	esbuild := js.NewAnalyzer()
	return map[string]lang.Driver{
		"python": python.Driver{},
		"node":   js.Node{Analyzer: esbuild},
		"deno":   js.Deno{Analyzer: esbuild},
		"bash":   bash.Driver{},
	}
}

// Compilers returns new compilers by the name that a row's "builder" gives. A build.Builder takes them over.
func Compilers() map[string]build.Compiler {
	return map[string]build.Compiler{
		"go":   golang.Compiler{},
		"c":    cpp.Compiler{PlainC: true},
		"cpp":  cpp.Compiler{},
		"java": java.NewCompiler(),
		"rust": rust.Compiler{},
	}
}

// Common lists the languages that are warmed when none is named.
func Common() []string { return []string{"python", "javascript", "typescript", "deno", "go", "cpp"} }

// Load is toolchain.Load, and also checks the names of built-in code in the operator's rows.
func Load(extraTOML string) (*toolchain.Table, error) {
	table, err := toolchain.Load(extraTOML)
	if err != nil {
		return nil, err
	}
	for _, l := range table.Custom() {
		if err := check(l); err != nil {
			return nil, fmt.Errorf("language table: %s: %w", l.ID, err)
		}
	}
	return table, nil
}

func check(l *toolchain.Language) error {
	switch {
	case l.Layout != "" && !layout.Exists(l.Layout):
		return fmt.Errorf("there is no layout %q", l.Layout)
	case l.Driver != "" && Drivers()[l.Driver] == nil:
		return fmt.Errorf("there is no driver %q", l.Driver)
	}
	return nil
}

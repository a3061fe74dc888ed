package golang

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const cgoOn = "CGO_ENABLED=1"

// A plan says what a program asks of the go command.
type plan struct {
	imports []string
	// cgo is off where it can be: it needs a C compiler, and makes every link slower.
	cgo   bool
	tests bool
	// byFolder has the go command choose the files. Of files that it is given by name
	// it ignores the build constraints, and it takes no C or assembly beside them.
	byFolder bool
}

func newPlan(in build.Input) (p plan) {
	program := in.Program
	var codeIsConstrained bool
	for _, file := range program.Files {
		isSource, isTest := isSource(in, file), strings.HasSuffix(file.Path, "_test.go")
		if path.Ext(file.Path) == ".go" && (isSource || !isTest) {
			p.imports = append(p.imports, scanHeader(file.Data).imports...)
		}
		constrained := isSource &&
			(bytes.Contains(file.Data, []byte("//go:build")) || bytes.Contains(file.Data, []byte("// +build")))
		if p.tests = p.tests || isSource && isTest; file.Path == program.Main {
			codeIsConstrained = constrained
		} else if constrained || isSource && namesPlatform(file.Path) {
			p.byFolder = true
		}
	}
	usesC := slices.Contains(p.imports, "C")
	p.cgo = usesC || needsCgo(in)
	// The code itself is built even if it says "//go:build ignore".
	p.byFolder = (p.byFolder || usesC && len(program.Files) > 1) && !codeIsConstrained
	if p.tests {
		// The module that packages are installed for is named main, which a folder's tests could not import.
		p.byFolder = p.byFolder && in.Packages == nil
		p.imports = append(p.imports, "os", "reflect", "testing", testMain)
	}
	return p
}

// namesPlatform knows the usual endings, such as _windows.go, that are build constraints.
func namesPlatform(name string) bool {
	platforms := strings.Fields("linux darwin windows freebsd openbsd plan9 js wasip1 amd64 arm64 386 arm riscv64 wasm")
	stem := strings.TrimSuffix(strings.TrimSuffix(name, ".go"), "_test")
	return slices.ContainsFunc(platforms, func(platform string) bool { return strings.HasSuffix(stem, "_"+platform) })
}

func isSource(in build.Input, file sandbox.File) bool {
	return slices.Contains(in.Program.Sources, layout.AsOperand(path.Clean(file.Path)))
}

// needsCgo knows of the flags that do, and of the one common module that builds without it and then fails as it runs.
func needsCgo(in build.Input) bool {
	if in.Packages != nil && slices.ContainsFunc(in.Packages.Files, func(file sandbox.File) bool {
		return file.Path == "go.mod" && bytes.Contains(file.Data, []byte("github.com/mattn/go-sqlite3 "))
	}) {
		return true
	}
	return slices.ContainsFunc(in.Program.Flags, func(flag string) bool {
		return slices.Contains([]string{"race", "asan", "msan"}, strings.TrimSuffix(strings.TrimLeft(flag, "-"), "=true"))
	})
}

// input leaves only the program's own Go files in a folder that is built whole.
func (p plan) input(in build.Input) build.Input {
	if !p.byFolder {
		return in
	}
	program := *in.Program
	program.Files = slices.DeleteFunc(slices.Clone(program.Files), func(file sandbox.File) bool {
		return path.Ext(file.Path) == ".go" && path.Dir(file.Path) == "." && !isSource(in, file)
	})
	program.Sources, in.Program = []string{"."}, &program
	return in
}

// commands are the row's, changed as the plan says. in is from input.
func (p plan) commands(in build.Input, dirs sandbox.Dirs) []sandbox.Command {
	command := in.Commands(dirs)[0]
	if command.Env = append(command.Env, goSettings(dirs)...); p.cgo {
		command.Env = append(command.Env, cgoOn)
	}
	if p.tests {
		// Vetting would analyse every standard package afresh.
		command.Args = slices.Replace(command.Args, 1, 2, "test", "-c", "-vet=off")
	}
	isModule := func(file sandbox.File) bool { return file.Path == "go.mod" }
	if !p.byFolder || slices.ContainsFunc(in.Program.Files, isModule) ||
		in.Packages != nil && slices.ContainsFunc(in.Packages.Files, isModule) {
		return []sandbox.Command{command}
	}
	// A folder must be in a module.
	makeModule := sandbox.Command{
		Args: []string{in.Runtime.Tool(), "mod", "init", "program"}, Env: command.Env, Stderr: io.Discard,
	}
	return []sandbox.Command{makeModule, command}
}

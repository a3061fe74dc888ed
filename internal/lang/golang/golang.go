// Package golang builds Go programs against packages that were compiled ahead.
package golang

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Compiler is a build.Compiler.
type Compiler struct{}

// Warm compiles the standard packages that most programs import.
func (Compiler) Warm(ctx context.Context, b *build.Builder, in build.Input) error {
	library, err := standardLibrary(ctx, b, in.Runtime, commonImports())
	library.release()
	return err
}

// Compile is only slower where the packages could not be compiled ahead.
func (Compiler) Compile(ctx context.Context, b *build.Builder, in build.Input) (*build.Product, error) {
	p := newPlan(in)
	// The go command would succeed, with an archive for a product.
	if head := scanHeader([]byte(in.Program.Code)); !p.tests && head.whole && head.name != "" && head.name != "main" {
		return nil, build.Reject("", fmt.Sprintf("%s: error: a program starts with package main, not package %.100s",
			in.Program.Main, head.name))
	}
	standard, _ := standardLibrary(ctx, b, in.Runtime, p.imports)
	defer standard.release()
	product, err := compileAgainst(ctx, b, in, p, standard)
	if err != nil && standard != nil && standard.entry.Damaged() {
		repaired, _ := standardLibrary(ctx, b, in.Runtime, p.imports)
		defer repaired.release()
		return compileAgainst(ctx, b, in, p, repaired)
	}
	// That is said of a package whose every file imports "C".
	const allExcluded = "build constraints exclude all Go files"
	if failure, ok := errors.AsType[*build.Error](err); ok && !p.cgo && strings.Contains(failure.Output, allExcluded) {
		p.cgo = true
		return compileAgainst(ctx, b, in, p, standard)
	}
	return product, err
}

func compileAgainst(ctx context.Context, b *build.Builder, in build.Input, p plan, standard *goLibrary) (*build.Product, error) {
	var shared, imports, env []string
	if standard != nil {
		shared = append(shared, standard.entry.Dir)
		if standard.canLink(in) {
			return b.CompileWith(ctx, in, shared, func(dirs sandbox.Dirs) []sandbox.Command { return standard.link(in, dirs) })
		}
	}
	if in.Packages != nil {
		imports = slices.Clone(in.Packages.Imports)
	}
	if p.cgo {
		imports, env = append(imports, "runtime/cgo"), []string{cgoOn}
	}
	if modules, _ := compiledModules(ctx, b, in, shared, imports, env); modules != nil {
		defer modules.Release()
		shared = append(shared, modules.Dir)
	}
	in = p.input(in)
	return b.CompileWith(ctx, in, shared, func(dirs sandbox.Dirs) []sandbox.Command {
		return append(seedGoCache(in.Runtime, shared, dirs), p.commands(in, dirs)...)
	})
}

// canLink says whether the go command would do no more than compile one package
// and link it. Looking that up takes the go command as long as the compiler runs.
func (l *goLibrary) canLink(in build.Input) bool {
	builtInFlags := []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w"}
	if in.Packages != nil || len(in.Program.Flags) > 0 || !slices.Equal(in.Runtime.Language.Flags, builtInFlags) {
		return false
	}
	plain := 0
	for _, file := range in.Program.Files {
		if file.Path == "go.mod" || file.Path == "go.work" {
			return false
		}
		if slices.Contains(in.Program.Sources, file.Path) && l.isPlain(file) {
			plain++
		}
	}
	return plain == len(in.Program.Sources)
}

// isPlain says that neither a file's name nor its text asks anything of the go command.
func (l *goLibrary) isPlain(file sandbox.File) bool {
	if file.Path[0] == '.' || strings.ContainsAny(file.Path, "_/") {
		return false
	}
	for _, needsGoCommand := range []string{"//go:", "+build", "BuildInfo"} {
		if bytes.Contains(file.Data, []byte(needsGoCommand)) {
			return false
		}
	}
	head := scanHeader(file.Data)
	return head.name == "main" && head.whole && !slices.ContainsFunc(head.imports, func(path string) bool {
		return path != "unsafe" && (l.Archives[path] == "" || !l.isStandard(path) || path == testMain)
	})
}

// link plans the two commands that the go command would run.
func (l *goLibrary) link(in build.Input, dirs sandbox.Dirs) []sandbox.Command {
	rt := in.Runtime
	root, archive := rt.Backend.Path(l.entry.Dir), dirs.Tmp+"/main.a"
	// The memory limit bounds a large program; a small one is done before it would collect.
	env := append(slices.Clone(rt.Env), "GOGC=off", "GOMEMLIMIT=512MiB")
	compile := []string{
		l.ToolDir + "/compile", "-o", archive, "-trimpath", dirs.Workspace + "=>.", "-p", "main", "-complete",
		"-nolocalimports", "-importcfg", root + "/" + goImportFile, "-pack",
	}
	for _, source := range in.Program.Sources {
		compile = append(compile, "./"+source)
	}
	return []sandbox.Command{
		{Env: env, Args: compile},
		{Env: env, Args: []string{
			l.ToolDir + "/link", "-o", toolchain.OutDir(dirs) + "/main", "-importcfg", root + "/" + goImportFile,
			"-buildmode=exe", "-s", "-w", archive,
		}},
	}
}

// Package golang builds Go programs against packages that were compiled ahead.
package golang

import (
	"bytes"
	"context"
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
	// The go command would succeed, with an archive for a product.
	if head := scanHeader([]byte(in.Program.Code)); head.whole && head.name != "" && head.name != "main" {
		return nil, build.Reject("", fmt.Sprintf("%s: error: a program starts with package main, not package %.100s",
			in.Program.Main, head.name))
	}
	var imports []string
	for _, file := range in.Program.Files {
		if strings.HasSuffix(file.Path, ".go") && !strings.HasSuffix(file.Path, "_test.go") {
			imports = append(imports, scanHeader(file.Data).imports...)
		}
	}
	standard, _ := standardLibrary(ctx, b, in.Runtime, imports)
	defer standard.release()
	product, err := compileAgainst(ctx, b, in, standard)
	if err != nil && standard != nil && standard.entry.Damaged() {
		repaired, _ := standardLibrary(ctx, b, in.Runtime, imports)
		defer repaired.release()
		return compileAgainst(ctx, b, in, repaired)
	}
	return product, err
}

func compileAgainst(ctx context.Context, b *build.Builder, in build.Input, standard *goLibrary) (*build.Product, error) {
	var shared []string
	if standard != nil {
		shared = append(shared, standard.entry.Dir)
		if standard.canLink(in) {
			return b.CompileWith(ctx, in, shared, func(dirs sandbox.Dirs) []sandbox.Command { return standard.link(in, dirs) })
		}
	}
	if modules, _ := compiledModules(ctx, b, in, shared); modules != nil {
		defer modules.Release()
		shared = append(shared, modules.Dir)
	}
	return b.CompileWith(ctx, in, shared, func(dirs sandbox.Dirs) []sandbox.Command {
		commands := in.Commands(dirs)
		commands[0].Env = append(commands[0].Env, goSettings(dirs)...)
		return append(seedGoCache(in.Runtime, shared, dirs), commands...)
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
		return path != "unsafe" && (l.Archives[path] == "" || !l.isStandard(path))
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

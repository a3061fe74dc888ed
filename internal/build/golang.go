package build

import (
	"bytes"
	"context"
	"fmt"
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// compileGo builds against packages that were compiled ahead, in golibrary.go.
// Without them, the build is only slower.
func (b *Builder) compileGo(ctx context.Context, job Job) (*Product, error) {
	// The go command would succeed, with an archive for a product.
	if head := scanGo([]byte(job.Program.Code)); head.whole && head.name != "" && head.name != "main" {
		return nil, reject("", fmt.Sprintf("%s: error: a program starts with package main, not package %.100s", job.Program.Main, head.name))
	}
	var imports []string
	for _, file := range job.Program.Files {
		if strings.HasSuffix(file.Path, ".go") && !strings.HasSuffix(file.Path, "_test.go") {
			imports = append(imports, scanGo(file.Data).imports...)
		}
	}
	standard, _ := b.goStandard(ctx, job.Runtime, imports)
	defer standard.release()
	product, err := b.compileGoWith(ctx, job, standard)
	if err != nil && standard != nil && standard.entry.Damaged() {
		repaired, _ := b.goStandard(ctx, job.Runtime, imports)
		defer repaired.release()
		return b.compileGoWith(ctx, job, repaired)
	}
	return product, err
}

func (b *Builder) compileGoWith(ctx context.Context, job Job, standard *goLibrary) (*Product, error) {
	var shared []string
	if standard != nil {
		shared = append(shared, standard.entry.Dir)
		if standard.canLink(job) {
			return b.compileWith(ctx, job, shared, func(dirs sandbox.Dirs) []sandbox.Command { return standard.link(job, dirs) })
		}
	}
	if modules, _ := b.goModules(ctx, job, shared); modules != nil {
		defer modules.Release()
		shared = append(shared, modules.Dir)
	}
	return b.compileWith(ctx, job, shared, func(dirs sandbox.Dirs) []sandbox.Command {
		commands := job.commands(dirs)
		commands[0].Env = append(commands[0].Env, goSettings(dirs)...)
		return append(seedGoCache(job.Runtime, shared, dirs), commands...)
	})
}

// canLink says whether the go command would do no more than compile one package
// and link it. Looking that up takes the go command as long as the compiler runs.
func (l *goLibrary) canLink(job Job) bool {
	if job.Packages != nil || !slices.Equal(job.Runtime.Language.Flags, []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w"}) {
		return false
	}
	plain := 0
	for _, file := range job.Program.Files {
		if file.Path == "go.mod" || file.Path == "go.work" {
			return false
		}
		if slices.Contains(job.Program.Sources, file.Path) && l.isPlain(file) {
			plain++
		}
	}
	return plain == len(job.Program.Sources)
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
	head := scanGo(file.Data)
	return head.name == "main" && head.whole && !slices.ContainsFunc(head.imports, func(path string) bool {
		return path != "unsafe" && (l.Archives[path] == "" || !l.isStandard(path))
	})
}

// link plans the two commands that the go command would run.
func (l *goLibrary) link(job Job, dirs sandbox.Dirs) []sandbox.Command {
	rt := job.Runtime
	root, archive := rt.Backend.Path(l.entry.Dir), dirs.Tmp+"/main.a"
	// The memory limit bounds a large program; a small one is done before it would collect.
	env := append(slices.Clone(rt.Env), "GOGC=off", "GOMEMLIMIT=512MiB")
	compile := []string{
		l.ToolDir + "/compile", "-o", archive, "-trimpath", dirs.Workspace + "=>.", "-p", "main", "-complete",
		"-nolocalimports", "-importcfg", root + "/" + goImportFile, "-pack",
	}
	for _, source := range job.Program.Sources {
		compile = append(compile, "./"+source)
	}
	return []sandbox.Command{
		{Env: env, Args: compile},
		{Env: env, Args: []string{
			l.ToolDir + "/link", "-o", language.OutDir(dirs) + "/main", "-importcfg", root + "/" + goImportFile,
			"-buildmode=exe", "-s", "-w", archive,
		}},
	}
}

// goHead is what precedes a Go file's declarations.
type goHead struct {
	name    string
	imports []string
	// whole says that it was read to its end without a surprise.
	whole bool
}

// scanGo reads a file's head as a flat run of tokens. It does not parse, so no
// input can exhaust the stack, and a wrong guess costs only time.
func scanGo(source []byte) (head goHead) {
	const longestHead = 64 << 10
	cut := len(source) > longestHead
	source = source[:min(len(source), longestHead)]
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for previous := token.ILLEGAL; ; {
		_, kind, text := s.Scan()
		switch kind {
		case token.IDENT:
			if previous == token.PACKAGE {
				head.name = text
			}
		case token.STRING:
			path, _ := strconv.Unquote(text)
			head.imports = append(head.imports, path)
		case token.PACKAGE, token.IMPORT, token.LPAREN, token.RPAREN, token.PERIOD, token.SEMICOLON:
		case token.FUNC, token.TYPE, token.VAR, token.CONST, token.EOF:
			head.whole = s.ErrorCount == 0 && (kind != token.EOF || !cut)
			return head
		default:
			return head
		}
		previous = kind
	}
}

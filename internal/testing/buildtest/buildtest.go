// Package buildtest builds and runs programs for the tests of compilers.
package buildtest

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// scripted is a language whose source is its own build script.
const scripted = `
[language.scripted]
extensions = [".scripted"]
tools = ["sh"]
build = [["{sh}", "{main}", "{out}"]]
run = ["{sh}", "{out}/main"]
`

// Must ends a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Fixture builds and runs programs of one language, with a cache of its own.
type Fixture struct {
	testing.TB
	*build.Builder
	Runtime *toolchain.Runtime
	Dir     string
}

func New(t testing.TB, id string, options build.Options) *Fixture {
	t.Helper()
	// On the landlock tier root's sandboxes pass through this folder as another user.
	dir, err := os.MkdirTemp("", "sandpit-build-")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	Must(t, os.Chmod(dir, 0o711))
	table, err := toolchain.Load(scripted)
	Must(t, err)
	row, err := table.Lookup(id)
	Must(t, err)
	backend := sandboxtest.Backend(t)
	finder := toolchain.NewFinder(dir, dir)
	if !backend.Traits().PrivateToolchains && os.Geteuid() == 0 {
		finder = finder.Public()
	}
	tc, err := finder.Find(t.Context(), row)
	if err != nil {
		sandboxtest.Missing(t, id)
	}
	store, err := cache.Open(dir, 0)
	Must(t, err)
	builder := build.New(store, options)
	t.Cleanup(func() { store.Close(); builder.Close() })
	return &Fixture{t, builder, &toolchain.Runtime{Toolchain: tc, Backend: backend}, dir}
}

// Input takes the request's files as pairs of path and content.
func (f *Fixture) Input(code string, pairs ...string) build.Input {
	var files []sandbox.File
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, sandbox.File{Path: pairs[i], Data: []byte(pairs[i+1])})
	}
	program, err := layout.Program(f.Runtime.Language, code, files)
	Must(f, err)
	return build.Input{Runtime: f.Runtime, Program: program}
}

func (f *Fixture) MustBuild(in build.Input) *build.Product {
	f.Helper()
	product, err := f.Build(f.Context(), in)
	if failure, ok := errors.AsType[*build.Error](err); ok {
		f.Fatalf("%v\n%s", err, failure.Output)
	}
	Must(f, err)
	return product
}

// Prints builds and runs a in, and checks its output.
func (f *Fixture) Prints(want string, in build.Input) *build.Product {
	f.Helper()
	product := f.MustBuild(in)
	box, err := f.Runtime.Start(f.Context(), sandbox.Spec{Limits: f.StepSpec(f.Runtime).Limits})
	Must(f, err)
	defer box.Close()
	Must(f, box.Put(toolchain.OutDir(box.Dirs), product.Files))
	var output bytes.Buffer
	command := f.Runtime.RunCommand(in.Program, box.Dirs, nil)
	command.Stdout, command.Stderr = &output, &output
	_, err = box.Run(f.Context(), command)
	Must(f, err)
	if got := strings.TrimSpace(output.String()); got != want {
		f.Fatalf("the program printed %q, want %q", got, want)
	}
	return product
}

func (f *Fixture) Fails(want string, in build.Input) build.Error {
	f.Helper()
	_, err := f.Build(f.Context(), in)
	failure, ok := errors.AsType[*build.Error](err)
	if !ok {
		f.Fatalf("got %v, want a compile error", err)
	}
	if !strings.Contains(failure.Output, want) {
		f.Fatalf("the diagnostics lack %q:\n%.2000s", want, failure.Output)
	}
	return *failure
}

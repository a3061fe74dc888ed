package packages_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// BenchmarkCachedEnvironment measures how long the host takes to find installed packages.
func BenchmarkCachedEnvironment(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir := cmp.Or(os.Getenv("SANDPIT_TEST_CACHE"), cache.DefaultDir()+"-test")
	store, err := cache.Open(dir, 0)
	check(err)
	defer store.Close()
	table, err := toolchain.Load("")
	check(err)
	python, err := table.Lookup("python")
	check(err)
	tc, err := toolchain.NewFinder(dir, b.TempDir()).Find(b.Context(), python)
	check(err)
	program := &toolchain.Program{Main: "main.py", Files: []sandbox.File{{Path: "main.py", Data: []byte("import pandas")}}}
	need := packages.Need{Runtime: &toolchain.Runtime{Toolchain: tc, Backend: sandboxtest.Backend(b)}, Program: program, Imports: []string{"pandas"}}
	manager := packages.New(store, packages.Options{Ecosystems: ecosystems.All()})
	resolve := func() {
		environment, err := manager.Resolve(b.Context(), need)
		check(err)
		environment.Release()
	}
	resolve()
	for b.Loop() {
		resolve()
	}
}

package deps

import (
	"cmp"
	"os"
	"testing"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox/sandboxtest"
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
	table, err := language.Load("")
	check(err)
	python, err := table.Lookup("python")
	check(err)
	toolchain, err := language.NewFinder(dir, b.TempDir()).Find(b.Context(), python)
	check(err)
	program, err := python.Program("import pandas", nil)
	check(err)
	need := Need{Runtime: &language.Runtime{Toolchain: toolchain, Backend: sandboxtest.Backend(b)}, Program: program, Imports: []string{"pandas"}}
	manager := New(store, Options{})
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

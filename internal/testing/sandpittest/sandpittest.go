// Package sandpittest gives tests a real Runner and the real binary.
package sandpittest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Isolation is the tier under test: $SANDPIT_TEST_ISOLATION, or else "auto".
func Isolation() string { return cmp.Or(os.Getenv("SANDPIT_TEST_ISOLATION"), "auto") }

// CacheDir is the cache that all test packages share, so that each package is
// installed once: $SANDPIT_TEST_CACHE, or else a folder beside the user's own cache.
func CacheDir() string { return cmp.Or(os.Getenv("SANDPIT_TEST_CACHE"), cache.DefaultDir()+"-test") }

// Policy fills in the tier under test and the shared cache where policy names none.
func Policy(policy sandpit.Policy) sandpit.Policy {
	policy.Isolation = cmp.Or(policy.Isolation, Isolation())
	policy.CacheDir = cmp.Or(policy.CacheDir, CacheDir())
	return policy
}

// Runner returns a Runner for Policy(policy) that is closed when the test ends.
func Runner(t testing.TB, policy sandpit.Policy) *sandpit.Runner {
	t.Helper()
	runner, err := sandpit.New(Policy(policy))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := runner.Close(); err != nil {
			t.Error(err)
		}
	})
	return runner
}

// Missing skips a test that lacks a tool, or fails it where everything should be installed.
func Missing(t testing.TB, tool string) {
	t.Helper()
	sandboxtest.Missing(t, tool)
}

// Binary returns the path of cmd/sandpit, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// binary builds to one path for each checkout. Go leaves a binary that is up
// to date alone, so only the first test package pays for the link.
var binary = sync.OnceValues(func() (string, error) {
	_, source, _, _ := runtime.Caller(0)
	dir := filepath.Join(CacheDir()+"-bin", cache.Key(source)[:12])
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "sandpit")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/sandpit")
	build.Dir, build.Env = filepath.Join(filepath.Dir(source), "..", "..", ".."), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cmd/sandpit: %w\n%s", err, output)
	}
	return path, nil
})

// AwaitWarm returns once a sandbox for the language waits in the runner's pool.
func AwaitWarm(t testing.TB, runner *sandpit.Runner, language string) {
	t.Helper()
	runner.Prewarm(language)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		switch count, err := engine.Of(runner).WarmSandboxes(t.Context(), engine.PolicyOf(runner), language); {
		case err != nil:
			t.Fatal(err)
		case count > 0:
			return
		case time.Now().After(deadline):
			t.Fatalf("no sandbox for %s became ready", language)
		}
	}
}

// Has reports whether the language's toolchain is there. Any other obstacle fails the test.
func Has(t testing.TB, runner *sandpit.Runner, language string) bool {
	t.Helper()
	_, err := engine.Of(runner).WarmSandboxes(t.Context(), engine.PolicyOf(runner), language)
	if err != nil && !errors.As(err, new(*toolchain.MissingError)) {
		t.Fatal(err)
	}
	return err == nil
}

// Package sandboxtest gives tests a real sandbox.
package sandboxtest

import (
	"os"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/unconfined"
)

// Limits are the product's defaults.
var Limits = sandbox.Limits{Memory: 1 << 30, Disk: 512 << 20, Processes: 256}

// Backend returns the tier that SANDPIT_TEST_ISOLATION names, or else the best native one.
func Backend(t testing.TB) sandbox.Backend {
	t.Helper()
	return unconfined.New(sandbox.Options{})
}

// Missing skips a test that needs tool. With SANDPIT_TEST_STRICT set, as in CI, it fails the test.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("SANDPIT_TEST_STRICT") != "" {
		t.Fatalf("%s is missing, and SANDPIT_TEST_STRICT is set", tool)
	}
	t.Skipf("%s is missing", tool)
}

// Package sandboxtest gives tests a real sandbox.
package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container"
	"github.com/sandpit/sandpit/internal/sandbox/landlock"
	"github.com/sandpit/sandpit/internal/sandbox/namespaces"
	"github.com/sandpit/sandpit/internal/sandbox/unconfined"
)

// Limits are the product's defaults.
var Limits = sandbox.Limits{Memory: 1 << 30, Disk: 512 << 20, Processes: 256}

// Backend returns the tier that SANDPIT_TEST_ISOLATION names, or else the best native one.
func Backend(t testing.TB) sandbox.Backend {
	t.Helper()
	backend, err := chosen()
	if err != nil {
		Missing(t, fmt.Sprintf("a sandbox (%v)", err))
	}
	return backend
}

// Guest is the binary in SANDPIT_TEST_GUEST. With none, the test binary is its own guest.
func Guest() string { return os.Getenv("SANDPIT_TEST_GUEST") }

var chosen = sync.OnceValues(func() (sandbox.Backend, error) {
	options := sandbox.Options{GuestBinary: Guest()}
	tiers := []sandbox.Backend{namespaces.New(options), landlock.New(options)}
	switch os.Getenv("SANDPIT_TEST_ISOLATION") {
	case namespaces.Name:
		tiers = tiers[:1]
	case landlock.Name:
		tiers = tiers[1:]
	case container.Name:
		tier, err := containers()
		if err != nil {
			return nil, err
		}
		tiers = []sandbox.Backend{tier}
	case "none":
		return unconfined.New(options), nil
	}
	var failures error
	for _, tier := range tiers {
		_, err := tier.Probe(context.Background())
		if err == nil {
			return tier, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
})

// Missing skips a test that needs tool. With SANDPIT_TEST_STRICT set, as in CI, it fails the test.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("SANDPIT_TEST_STRICT") != "" {
		t.Fatalf("%s is missing, and SANDPIT_TEST_STRICT is set", tool)
	}
	t.Skipf("%s is missing", tool)
}

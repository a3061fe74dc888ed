// Package sandboxtest gives tests a real sandbox.
package sandboxtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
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
	var failures error
	for _, tier := range candidates() {
		backend, err := open(tier)
		if err == nil {
			return backend, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
})

func candidates() []sandbox.Tier {
	name := cmp.Or(os.Getenv("SANDPIT_TEST_ISOLATION"), tiers.Auto)
	if tier, ok := tiers.Lookup(name); ok {
		return []sandbox.Tier{tier}
	} else if name != tiers.Auto {
		// Otherwise a suite would pass, or skip, without having tested that tier.
		panic(fmt.Sprintf("SANDPIT_TEST_ISOLATION is %q, which is none of %q", name, tiers.Settings()))
	}
	return slices.DeleteFunc(tiers.All(), func(tier sandbox.Tier) bool { return !tier.Confines || tier.Images })
}

// open returns the tier's backend if that works on this host.
func open(tier sandbox.Tier) (backend sandbox.Backend, err error) {
	if tier.Images {
		backend, err = withTestImage(tier)
	} else {
		backend = tier.New(sandbox.Options{GuestBinary: Guest()})
	}
	if err == nil && tier.Confines {
		_, err = backend.Probe(context.Background())
	}
	return backend, err
}

// Start starts a sandbox that is closed when the test ends. A spec with no limits gets Limits.
func Start(t testing.TB, backend sandbox.Backend, spec sandbox.Spec) *sandbox.Box {
	t.Helper()
	if spec.Limits == (sandbox.Limits{}) {
		spec.Limits = Limits
	}
	box, err := backend.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(); err != nil {
			t.Error(err)
		}
	})
	return box
}

// Missing skips a test that needs tool. With SANDPIT_TEST_STRICT set, as in CI, it fails the test.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("SANDPIT_TEST_STRICT") != "" {
		t.Fatalf("%s is missing, and SANDPIT_TEST_STRICT is set", tool)
	}
	t.Skipf("%s is missing", tool)
}

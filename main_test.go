package sandpit_test

import (
	"os"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
)

// On cgroup v2 a library gets no cgroups. SANDPIT_TEST_CGROUPS gets them as the sandpit command does.
func TestMain(m *testing.M) {
	if os.Getenv("SANDPIT_TEST_CGROUPS") != "" {
		defer cgroup.Claim()()
	}
	m.Run()
}

package pypi

import (
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
)

func TestTheReasonIsFoundInEachFormThatUVHasUsed(t *testing.T) {
	for output, want := range map[string]string{
		"Resolved 1 package\n  × Failed to download `a==1`\n  ╰─▶ Hash mismatch\n\n  Expected:": "Failed to download `a==1` - Hash mismatch",
		"  × No solution found:\n  ╰─▶ Because a needs b,\n      it fails.":                     "a needs b, it fails.",
		"error: Failed to install: a\n  Caused by: it is empty":                                 "Failed to install: a Caused by: it is empty",
	} {
		if got := reason(packages.NewOutput(output)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

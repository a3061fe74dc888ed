//go:build !linux

package landlock

import "github.com/sandpit/sandpit/internal/sandbox"

// New returns the backend.
func New(sandbox.Options) sandbox.Backend {
	return sandbox.Unavailable{Tier: name, Reason: "Landlock needs Linux"}
}

//go:build !linux

package namespaces

import "github.com/sandpit/sandpit/internal/sandbox"

// New returns the backend.
func New(sandbox.Options) sandbox.Backend {
	return sandbox.Unavailable{Tier: name, Reason: "namespaces need Linux"}
}

// Package version says which release this binary is.
package version

import (
	"runtime/debug"
	"strings"
)

// release is set for release builds, with
// -ldflags "-X github.com/sandpit/sandpit/internal/front/version.release=1.2.3".
var release string

// String returns the release, else the version that the go command derived from the checkout.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

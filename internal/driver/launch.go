// Package driver holds the small programs that run inside a sandbox ahead of a
// caller's Python, JavaScript or Bash, and the host's side of talking to them.
package driver

import "github.com/sandpit/sandpit/internal/sandbox"

// Launch is how to start a driver.
type Launch struct {
	// Files are put in the sandbox's private folder first.
	Files   []sandbox.File
	Command sandbox.Command
}

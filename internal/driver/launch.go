// Package driver holds the small programs that run inside a sandbox ahead of a
// caller's Python, JavaScript or Bash, and the host's side of talking to them.
package driver

import (
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// The drivers, as the language table names them.
const (
	Python = "python"
	Node   = "node"
	Deno   = "deno"
	Bash   = "bash"
)

// Launch is how to start a driver.
type Launch struct {
	// Files are put in the sandbox's private folder first.
	Files   []sandbox.File
	Command sandbox.Command
}

// Serves reports whether the named driver runs programs in, or outside, a session.
// Bash starts so fast that its driver is only for keeping state.
func Serves(name string, session bool) bool { return name != "" && (session || name != Bash) }

// IsJavaScript reports whether the named driver needs its program analysed first.
func IsJavaScript(name string) bool { return name == Node || name == Deno }

// ReportsImports reports whether the named driver finds a program's imports
// itself. For the others, packages are resolved before the program is sent.
func ReportsImports(name string) bool { return name == Python }

// Plan returns the launch of a toolchain's driver.
func Plan(tc *language.Toolchain, dirs sandbox.Dirs, session bool) (launch Launch) {
	switch tc.Language.Driver {
	case Python:
		launch = pythonLaunch(tc, dirs, session)
	case Node:
		launch = nodeLaunch(tc, dirs, session)
	case Deno:
		launch = denoLaunch(tc, dirs, session)
	case Bash:
		launch = bashLaunch(tc, dirs, session)
	}
	launch.Command.Linger = session
	return launch
}

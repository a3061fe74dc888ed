package driver

import (
	"embed"
	"sync"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed js/*.cjs
var jsSource embed.FS

// jsFiles serve both Node and Deno.
var jsFiles = sync.OnceValue(func() []sandbox.File { return embeddedFiles(jsSource) })

func nodeLaunch(tc *language.Toolchain, dirs sandbox.Dirs, session bool) Launch {
	const modules = "--experimental-vm-modules"
	args := []string{tc.Tool(), modules, dirs.Private + "/js/node.cjs"}
	if session {
		args = []string{
			tc.Tool(), modules,
			// An interrupt cuts a callback short, which Node's checks would take for corruption.
			"--no-force-async-hooks-checks",
			// A package keeps its path, and so its one instance, when node_modules is linked to a larger set.
			"--preserve-symlinks",
			dirs.Private + "/js/node.cjs", "session",
		}
	}
	return Launch{Files: jsFiles(), Command: sandbox.Command{Args: args, Env: tc.Env}}
}

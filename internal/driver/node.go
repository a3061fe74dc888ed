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
	args := []string{tc.Tool(), "--experimental-vm-modules", dirs.Private + "/js/node.cjs"}
	if session {
		args = append(args, "session")
	}
	return Launch{Files: jsFiles(), Command: sandbox.Command{Args: args, Env: tc.Env}}
}

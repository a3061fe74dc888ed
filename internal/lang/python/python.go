// Package python is the Python driver. The folder "driver" holds what runs inside the sandbox.
package python

import (
	"embed"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

//go:embed driver/*.py driver/_sandpit/*.py driver/_sandpit/testing/*.py
var source embed.FS

var files = sync.OnceValue(func() []sandbox.File { return lang.EmbeddedFiles(source, "python") })

// Driver is also a lang.Forker.
type Driver struct{}

func (Driver) Abilities() lang.Abilities {
	return lang.Abilities{SingleRuns: true, Sessions: true, TakesFlags: true, CallsFunctions: true, ReportsImports: true}
}

// Launch is the same for a run and for a session: the first request tells them apart.
func (Driver) Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, start lang.Start) lang.Launch {
	return launch(tc, slices.Concat(start.Flags, []string{dirs.Private + "/python/boot.py"})...)
}

func launch(tc *toolchain.Toolchain, args ...string) lang.Launch {
	return lang.Launch{
		Files: files(),
		Command: sandbox.Command{
			Args: append([]string{tc.Tool()}, args...),
			// Variables rather than flags, so that they reach the program's own Python processes.
			Env: slices.Concat(tc.Env, []string{"PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1"}),
		},
	}
}

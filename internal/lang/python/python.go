// Package python is the Python driver. The folder "driver" holds what runs inside the sandbox.
package python

import (
	"embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

//go:embed driver/*.py driver/_sandpit/*.py driver/_sandpit/testing/*.py
var source embed.FS

var files = sync.OnceValue(func() []sandbox.File { return lang.EmbeddedFiles(source, "python") })

// Driver is also a lang.Precompiler and a lang.Forker.
type Driver struct{}

func (Driver) Abilities() lang.Abilities {
	return lang.Abilities{SingleRuns: true, Sessions: true, TakesFlags: true, CallsFunctions: true, ReportsImports: true}
}

// Launch is the same for a run and for a session: the first request tells them apart.
func (Driver) Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, start lang.Start) lang.Launch {
	return launch(tc, slices.Concat(start.Flags, []string{dirs.Private + "/python/boot.py"})...)
}

// atStart are the modules that every start imports. Compiling them takes half as long as starting Python.
var atStart = strings.Fields("__init__.py channel.py output.py places.py program.py recursion.py serve.py shutdown.py")

// Precompile makes bytecode that Python takes without comparing it with the source, whose time is new in each sandbox.
func (Driver) Precompile(tc *toolchain.Toolchain) toolchain.Recipe {
	args := []string{tc.Tool(), "-S", "-B", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "python"}
	recipe := toolchain.Recipe{Command: sandbox.Command{Args: args, Env: tc.Env}}
	for _, file := range files() {
		if dir, name := path.Split(file.Path); dir == "python/_sandpit/" && slices.Contains(atStart, name) {
			recipe.Inputs = append(recipe.Inputs, file)
		}
	}
	return recipe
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

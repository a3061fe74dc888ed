// Package bash is the driver of Bash sessions. The folder "driver" holds what runs inside the sandbox.
package bash

import (
	"embed"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

//go:embed driver/*.sh
var source embed.FS

// Driver is also a lang.Hinter.
type Driver struct{}

// Abilities leave out single runs: Bash starts so fast that its driver is only for keeping state.
func (Driver) Abilities() lang.Abilities { return lang.Abilities{Sessions: true} }

func (Driver) Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, _ lang.Start) lang.Launch {
	return lang.Launch{
		Files: lang.EmbeddedFiles(source, "bash"),
		Command: sandbox.Command{
			Args: []string{tc.Tool(), dirs.Private + "/bash/supervisor.sh"},
			Env:  slices.Clone(tc.Env),
		},
	}
}

func (Driver) Hint(failure lang.Failure) string {
	if failure.ExitCode == 127 && strings.Contains(failure.Printed, "command not found") && failure.CanDeclare("pypi:name") {
		return "a command from PyPI or npm can be named in `dependencies`, as NAME or npm:NAME"
	}
	return ""
}

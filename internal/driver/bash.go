package driver

import (
	"embed"
	"slices"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed bash/*.sh
var bashSource embed.FS

// bashLaunch starts a session's shell. Outside a session Bash needs no driver.
func bashLaunch(tc *language.Toolchain, dirs sandbox.Dirs, _ bool) Launch {
	return Launch{
		Files: embeddedFiles(bashSource),
		Command: sandbox.Command{
			Args: []string{tc.Tool(), dirs.Private + "/bash/supervisor.sh"},
			Env:  slices.Clone(tc.Env),
		},
	}
}

package driver

import (
	"slices"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// denoLaunch grants every permission of Deno's own: the sandbox is the boundary.
func denoLaunch(tc *language.Toolchain, dirs sandbox.Dirs, session bool) Launch {
	args := []string{
		tc.Tool(), "run", "--allow-all", "--quiet", "--cached-only", "--no-config", "--no-lock",
		"--node-modules-dir=none", "--unstable-sloppy-imports", dirs.Private + "/js/deno.cjs",
	}
	if session {
		args = append(args, "session")
	}
	env := []string{"DENO_DIR=" + dirs.Private + "/deno", "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1", "NO_COLOR=1"}
	return Launch{Files: jsFiles(), Command: sandbox.Command{Args: args, Env: slices.Concat(tc.Env, env)}}
}

// Package js is the Node and Deno drivers, for JavaScript and TypeScript. The folder
// "driver" holds what runs inside the sandbox. Programs are parsed by package esbuild, in sandboxes kept for it.
package js

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// deno is both the id of Deno's row in the language table and the name of its driver.
const deno = "deno"

//go:embed driver/*.cjs
var source embed.FS

// files serve both Node and Deno.
var files = sync.OnceValue(func() []sandbox.File { return lang.EmbeddedFiles(source, "js") })

// Node is a lang.Driver and a lang.Analyzer.
type Node struct{ *Analyzer }

func (Node) Abilities() lang.Abilities {
	return lang.Abilities{SingleRuns: true, Sessions: true, TakesFlags: true, CallsFunctions: true, InterruptMessage: true}
}

func (Node) Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, start lang.Start) lang.Launch {
	args := append([]string{tc.Tool(), "--experimental-vm-modules"}, start.Limits.V8Options()...)
	if start.Session {
		args = append(args,
			// An interrupt cuts a callback short, which Node's checks would take for corruption.
			"--no-force-async-hooks-checks",
			// A package keeps its path, and so its one instance, when node_modules is linked to a larger set.
			"--preserve-symlinks",
		)
	}
	args = withDriver(args, dirs.Private+"/js/node.cjs", start)
	return lang.Launch{Files: files(), Command: sandbox.Command{Args: args, Env: tc.Env}}
}

// withDriver ends an interpreter's own options.
func withDriver(args []string, driver string, start lang.Start) []string {
	if args = slices.Concat(args, start.Flags, []string{driver}); start.Session {
		return append(args, "session")
	}
	return args
}

// Deno is a lang.Driver and a lang.Analyzer.
type Deno struct{ *Analyzer }

func (Deno) Abilities() lang.Abilities {
	abilities := Node{}.Abilities()
	// Deno reads packages in place only from the folder that it was started with.
	abilities.PackagesAtStart = true
	return abilities
}

// Launch grants every permission of Deno's own: the sandbox is the boundary.
func (Deno) Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, start lang.Start) lang.Launch {
	args := []string{
		tc.Tool(), "run", "--allow-all", "--quiet", "--cached-only", "--no-config", "--no-lock",
		"--node-modules-dir=none", "--unstable-sloppy-imports",
	}
	args = withDriver(args, dirs.Private+"/js/deno.cjs", start)
	env := []string{"DENO_DIR=" + dirs.Private + "/deno", "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1", "NO_COLOR=1"}
	// Deno takes --v8-flags only once, and that is left for the request.
	env = append(env, "DENO_V8_FLAGS="+strings.Join(start.Limits.V8Options(), ","))
	return lang.Launch{Files: files(), Command: sandbox.Command{Args: args, Env: slices.Concat(tc.Env, env)}}
}

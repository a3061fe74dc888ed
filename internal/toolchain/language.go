// Package toolchain holds the language table, and finds and installs each language's tools.
//
// A language is a row of languages.toml. A Finder turns a row into a Toolchain
// on this host, and a Toolchain turns a Program into commands for a sandbox.
package toolchain

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Language is one row of the table. docs/languages.md describes the format.
type Language struct {
	ID      string   `toml:"-"`
	Name    string   `toml:"name"`
	Aliases []string `toml:"aliases"`
	// Extensions have their dot. A program is saved under the first.
	Extensions []string `toml:"extensions"`
	// Driver, if set, is one that lang/languages lists.
	Driver string `toml:"driver"`
	// Packages, if set, is an ecosystem that packages/ecosystems lists.
	Packages string `toml:"packages"`
	Image    string `toml:"image"`
	// OS is the one system that has the language, as GOOS names it.
	OS string `toml:"os"`

	// Tools are the programs that the language needs, the main one first. Each
	// is a name, an absolute path or one relative to a folder of the PATH, or several with "|" between.
	Tools []string `toml:"tools"`
	// Optional tools are used when they lie beside the main one.
	Optional []string `toml:"optional"`
	// Dirs are patterns for what the toolchain needs besides its own folder.
	// A relative one starts at that folder.
	Dirs []string `toml:"dirs"`
	// Companions are commands that a shell also gets if the host has them, each with the patterns, as in Dirs, for what it needs.
	Companions map[string][]string `toml:"companions"`
	// AllToolchains shows programs every other installed toolchain too.
	AllToolchains bool `toml:"all_toolchains"`
	// Version is a command that prints the version, given VersionInput on stdin.
	Version      []string `toml:"version"`
	VersionInput string   `toml:"version_input"`

	// Layout names the rule that turns a snippet into a whole program; see lang/layout.
	Layout string `toml:"layout"`
	// Shebang says that the toolchain reads a "#!" line, which is otherwise blanked.
	Shebang bool `toml:"shebang"`
	// Sources are patterns for the request's files that are compiled with the code.
	Sources []string `toml:"sources"`

	// Builder names a faster way to do what Build does: a compiler that lang/languages lists.
	Builder string     `toml:"builder"`
	Flags   []string   `toml:"flags"`
	Env     []string   `toml:"env"`
	Build   [][]string `toml:"build"`
	Run     []string   `toml:"run"`
	// StackMB is the main thread's stack where a request chooses none. Zero leaves the system's.
	StackMB int64 `toml:"stack_mb"`
	// TestEnv holds the variables that make a test run repeat, such as a hash seed.
	TestEnv []string `toml:"test_env"`
	// LiveEnv holds the variables that make a program write each line at once, for output that is read as it comes.
	LiveEnv []string `toml:"live_env"`

	Install Sources `toml:"install"`

	// definition is the TOML that the row came from, for fingerprints.
	definition string
	table      *Table
}

// Sources says where a toolchain comes from. Each but URL lists package names.
type Sources struct {
	Conda  string `toml:"conda"`
	Apt    string `toml:"apt"`
	Dnf    string `toml:"dnf"`
	Pacman string `toml:"pacman"`
	Apk    string `toml:"apk"`
	Brew   string `toml:"brew"`
	Winget string `toml:"winget"`
	Npm    string `toml:"npm"`
	URL    string `toml:"url"`
}

// Compiled says whether programs have a build step.
func (l *Language) Compiled() bool { return len(l.Build) > 0 }

// isPython says that the language's main tool is a Python.
func (l *Language) isPython() bool { return l.Packages == "pypi" }

// InstallsPython says whether its programs can be given Python packages, as a shell's can too.
func (l *Language) InstallsPython() bool { return l.isPython() || l.Packages == "mixed" }

// check finds what would otherwise fail obscurely at the first run.
func (l *Language) check() error {
	switch {
	case !isName(l.ID):
		return errors.New("an id holds only lower-case letters, digits, - and _")
	case len(l.Extensions) == 0:
		return errors.New(`it needs extensions, such as [".rb"]`)
	case len(l.Tools) == 0:
		return errors.New(`it needs tools, such as ["ruby"]`)
	case l.StackMB < 0 || l.StackMB > 1<<20:
		return errors.New("stack_mb is a number of MiB, such as 256")
	case len(l.Run) == 0:
		return errors.New(`it needs a run command, such as ["{ruby}", "{main}"]`)
	case slices.ContainsFunc(l.Build, func(step []string) bool { return len(step) == 0 }):
		return errors.New("a build command is empty")
	}
	for _, extension := range l.Extensions {
		if !strings.HasPrefix(extension, ".") || strings.ContainsAny(extension, `/\`) {
			return fmt.Errorf(`the extension %q is not of the form ".rb"`, extension)
		}
	}
	for _, entry := range slices.Concat(l.Env, l.TestEnv, l.LiveEnv) {
		if !strings.Contains(entry, "=") {
			return fmt.Errorf("the env entry %q is not NAME=VALUE", entry)
		}
	}
	return l.checkPlaceholders()
}

func isName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

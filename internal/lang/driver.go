// Package lang says what a language can do beyond its row in the language table, and talks to drivers.
//
// A driver is a small program that an interpreter starts with. It waits inside a
// sandbox for the caller's program, and message.go draws their exchange. Each
// language's folder implements the interfaces here, and package languages lists them.
package lang

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Driver is the host's side of a driver. It may also be an Analyzer, a Precompiler, a Forker, a Hinter and an io.Closer.
type Driver interface {
	// Launch says how to start the driver. It leaves to Start.Apply what is the same for every language.
	Launch(tc *toolchain.Toolchain, dirs sandbox.Dirs, start Start) Launch
	Abilities() Abilities
}

// Start is what must be settled as a process starts, and so for a driver before its program comes.
type Start struct {
	Session bool
	Limits  toolchain.Limits
	// Flags come last among the interpreter's options.
	Flags []string
	// Env adds to the toolchain's variables.
	Env []string
	// InputFile and MergeOutput are sandbox.Command's.
	InputFile, MergeOutput bool
}

// Apply adds to a command the part of s that depends on no language.
func (s Start) Apply(command sandbox.Command) sandbox.Command {
	command.Linger, command.InputFile, command.Stack = s.Session, s.InputFile, s.Limits.Stack
	command.MergeOutput = s.MergeOutput
	command.Env = slices.Concat(command.Env, s.Env)
	return command
}

// Launch is how to start a driver.
type Launch struct {
	// Files are put in the sandbox's private folder first.
	Files   []sandbox.File
	Command sandbox.Command
}

// Abilities say what a driver does. The zero value is a language without one.
type Abilities struct {
	// SingleRuns and Sessions say where it is used. Elsewhere a program starts by its row's run command.
	SingleRuns, Sessions bool
	// TakesFlags says that Launch passes on Start.Flags.
	TakesFlags bool
	// CallsFunctions says that it can call an entry function with params.
	CallsFunctions bool
	// ReportsImports says that it finds a program's imports itself. Otherwise packages are resolved before it gets the program.
	ReportsImports bool
	// PackagesAtStart says that a single run reads packages only from where it was told as it started, so it cannot start ahead.
	PackagesAtStart bool
	// InterruptMessage says that a busy cell never sees a signal, so an interrupt also comes as a message.
	InterruptMessage bool
}

// AbilitiesOf takes nil for a language without a driver.
func AbilitiesOf(d Driver) Abilities {
	if d == nil {
		return Abilities{}
	}
	return d.Abilities()
}

// An Analyzer is a Driver whose programs are read before they run. It parses only inside a sandbox.
type Analyzer interface {
	// Analyze fails with a *SyntaxError for a program that cannot be compiled.
	Analyze(ctx context.Context, rt *toolchain.Runtime, program *toolchain.Program, use Use) (Analysis, error)
}

// Use describes the call that a program belongs to.
type Use struct {
	Session bool
	// Running names the drivers that the session already has.
	Running []string
	// Params says that the call has params, even empty ones.
	Params bool
	// Entry is as in a Request, and Call says that some run of the program will have one.
	Entry   string
	Call    bool
	Dialect string
	// Plain keeps the program on its own language's toolchain, whatever it mentions.
	Plain bool
}

// NoEntry is the Entry that calls nothing.
const NoEntry = "none"

// DialectScriptRunner selects run_code_rmcp's conventions for entry functions and logs.
const DialectScriptRunner = "script-runner"

// Analysis is what it takes to run a program.
type Analysis struct {
	// Language, if set, is the id of another language whose toolchain must run the program.
	Language string
	// Imports name the packages to install.
	Imports []string
	// Fields are added to the driver's run message.
	Fields map[string]string
}

// SyntaxError says that a program cannot be compiled.
type SyntaxError struct {
	// Output is the compiler's diagnostics.
	Output string
}

func (e *SyntaxError) Error() string {
	first, _, _ := strings.Cut(e.Output, "\n")
	return first
}

// A Precompiler is a Driver that starts sooner if its interpreter has compiled some of its files before.
type Precompiler interface {
	// Precompile says how. The product is put beside a Launch's files, which must also work without it.
	Precompile(tc *toolchain.Toolchain) toolchain.Recipe
}

// A Forker is a Driver whose interpreter can start once, in a fork server, and fork for each run.
type Forker interface {
	Driver
	// CanFork says whether that is safe with the operator's variables.
	CanFork(env []string) bool
	// LaunchForkServer says how to start an interpreter that imports modules and then forks drivers.
	// Its files go in dirs.ForkServer, where the forks see them too.
	LaunchForkServer(tc *toolchain.Toolchain, dirs sandbox.Dirs, modules []string) Launch
	// Preload lists what is worth importing ahead of a program, and can be with no change to what it does.
	Preload(program *toolchain.Program, imports []string, installed *packages.Environment) (modules []string)
}

// A Hinter is a Driver that knows the fix for a failure particular to its language.
type Hinter interface {
	// Hint returns the fix, or "".
	Hint(failure Failure) string
}

// Failure is what a Hinter is told of a run that failed.
type Failure struct {
	// Printed is the uncaught exception or the end of a stream, in lower case.
	Printed  string
	ExitCode int
	// CanDeclare says whether the caller could have a dependency. It may search the host.
	CanDeclare func(dependency string) bool
}

// EmbeddedFiles lists the files in the "driver" folder of source, as files of folder.
func EmbeddedFiles(source fs.FS, folder string) (files []sandbox.File) {
	// Reading what is embedded cannot fail.
	_ = fs.WalkDir(source, "driver", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			data, _ := fs.ReadFile(source, path)
			files = append(files, sandbox.File{Path: folder + strings.TrimPrefix(path, "driver"), Data: data})
		}
		return nil
	})
	return files
}

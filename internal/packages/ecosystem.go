package packages

import (
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// An Ecosystem is one way to install packages. Each has a folder beneath this one, and
// a line in package ecosystems. The methods are in the order in which a call uses them.
type Ecosystem interface {
	// Name is the value of "packages" for the languages that use it.
	Name() string
	// Kinds are the kinds of package that it installs, the usual one first.
	Kinds() []*Kind
	SpecReader
	// ReadSettings reads what the operator has told the ecosystem's own tools.
	ReadSettings(host *gateway.Host) (Settings, error)
	// Routes are the indexes that the gateway serves during an install.
	Routes(q Query, options Options) ([]gateway.Route, error)
	// Lock chooses versions. What it returns is all that Install is given, and so names the environment.
	Lock(in *Install, specs []Spec) (lock string, err error)
	// Install fills dir. A step that is online must run no package's code.
	Install(in *Install, lock, dir string) (Contents, error)
	// Diagnose reads the output of an installer that failed. After a step of Plan.ReadImports, in has no Settings.
	Diagnose(in *Install, output Output) Diagnosis
	// Expose tells programs how to find an installed part.
	Expose(e *Environment, rt *toolchain.Runtime, p *Part) error
}

// A Parser knows how an ecosystem's dependencies are written.
type Parser interface {
	// Parse reads one. It must refuse an option, a path and a URL, and then gives an example for the message.
	// Callers use ParseSpec, which adds the checks that all ecosystems share.
	Parse(text string) (s Spec, example string, ok bool)
}

// A SpecReader finds the packages that a request names.
type SpecReader interface {
	Parser
	// ReadManifests gives those that the request's own files list.
	ReadManifests(need Need) ([]Spec, error)
}

// The rest are abilities that an Ecosystem may also have.

// An Importer infers packages from a program's imports.
type Importer interface {
	// AddImports gives the named specs, and those that Need.Imports call for.
	AddImports(need Need, named []Spec) []Spec
	// Provides says whether an installed part has what an import names.
	Provides(p *Part, module string) bool
}

// A LateImporter is an Importer whose imports are those that the compiler could not resolve.
type LateImporter interface {
	// MissingImports reads a failed build's output.
	MissingImports(need Need, diagnostics string) []string
}

// A Planner needs more than one Plan.Add to get from a call's specs to its environment.
type Planner interface {
	Plan(plan *Plan, specs []Spec) error
}

// A ProjectReader takes settings from a request's files, for Settings.With.
type ProjectReader interface {
	ReadProject(p *Project, need Need)
}

// A VariableReader takes settings from the operator's variables. "sandpit config" passes those on to a client.
type VariableReader interface {
	ReadsVariable(name string) bool
}

// A VariableExpander has settings files that may refer to any variable.
type VariableExpander interface {
	// ExpandedVariables names those that the operator's files refer to.
	ExpandedVariables() []string
}

// A Suggester knows names that are often mistaken for a package's.
type Suggester interface {
	// Suggest gives the end of a message about specs that were not found, from its "; " on.
	Suggest(specs []Spec) string
}

// A Warner finds what a request's files ask for that will not be done, such as another tool's lock file.
type Warner interface {
	// Warnings become notes of the result, also of one that succeeds.
	Warnings(need Need) []string
}

// A Defaulter has packages to warm when the operator names none.
type Defaulter interface {
	Defaults() []string
}

// A ToolchainFetcher can get its language's toolchain from a package index.
type ToolchainFetcher interface {
	Toolchain(backend sandbox.Backend) Toolchain
}

// A ShellEcosystem's manifests are read for a shell's scripts too.
type ShellEcosystem interface {
	Ecosystem
	ServesShell()
}

// A ForeignExposer needs more than Expose where a program of another language starts its toolchain (see foreign.go).
type ForeignExposer interface {
	// ExposeForeign follows Expose.
	ExposeForeign(e *Environment, rt *toolchain.Runtime, p *Part)
}

// A CommandBuilder's packages are source code, of which a program of another language gets the commands.
type CommandBuilder interface {
	// BuildCommands stands for Lock and Install. It puts the commands in dir's folder "bin", and refuses a package with none.
	BuildCommands(in *Install, specs []Spec, dir string) (Contents, error)
}

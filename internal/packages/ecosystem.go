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

// A Mirrored ecosystem lets its package managers work inside runs (see run.go). Its first route's Server is a gateway.Mirror.
type Mirrored interface {
	Ecosystem
	// Language is the id of the language whose toolchain has those package managers.
	Language() string
	// Managers are the commands that a program's code must name for the gateway to open.
	// One that is also an everyday word is given with each of its subcommands, after a space.
	Managers() []string
	// Tools are the packages, or patterns as in the allow-list, that those commands need and that no list rules out.
	Tools() []string
	// PublicHosts are the public index's, which lock files name. The gateway answers for them too.
	PublicHosts() []string
	// Configure gives the files of a sandbox's home folder that send the commands to the gateway.
	// An Executable one is a command, and goes on PATH.
	// s is nil while the operator's settings are in error. The gateway then refuses every request.
	Configure(s Settings, access Access) []sandbox.File
}

// An Access is how the programs in one sandbox reach the gateway.
type Access struct {
	// Index is the ecosystem's address, with a final slash.
	Index string
	// Proxy answers for the PublicHosts, with a certificate that nobody has signed.
	Proxy string
	// Offline says that the sandbox has no other network.
	Offline bool
	// Home is the sandbox's home folder.
	Home string
	// Prefix is a writable folder whose "bin" is on PATH, or "".
	Prefix string
	// Toolchain is the host's for the ecosystem's Language, or else empty.
	Toolchain *toolchain.Toolchain
}

// A RootReader has package managers that may drop the folder from their index's address.
type RootReader interface {
	// ReadsAtRoot says whether a path with no such folder is one of its files.
	ReadsAtRoot(path string) bool
}

// A NameGuesser has a package manager that finds a package by asking for every name that it could have.
type NameGuesser interface {
	// Guesses gives the names that it may have tried on its way to a file, which lies at path.
	Guesses(r gateway.Request, path string) []string
}

// A HostLimiter has package names that pick a host, to which the index may pass the name on.
type HostLimiter interface {
	// PermitHost refuses a running program's request for a package whose host is on no list. Its error is an ErrSpec.
	PermitHost(name string, options Options) error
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

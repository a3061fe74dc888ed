package packages

import (
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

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

// The rest are abilities that a Mirrored ecosystem may also have.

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

// An Exporter is a Mirrored ecosystem with a command that reads no settings file.
type Exporter interface {
	// Exports are the variables that send that command to the gateway from a shell.
	Exports(access Access) []string
}

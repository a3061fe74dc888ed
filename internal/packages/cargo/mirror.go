package cargo

import (
	"fmt"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ packages.Mirrored = Ecosystem{}

func (Ecosystem) Language() string { return "rust" }

func (Ecosystem) Managers() []string {
	return packages.Subcommands("cargo", "add bench build check clippy doc fetch install nextest run test tree update vendor")
}

func (Ecosystem) Tools() []string { return nil }

// PublicHosts are not needed, since a replaced source leaves Cargo.lock as it is.
func (Ecosystem) PublicHosts() []string { return nil }

func (Ecosystem) Configure(_ packages.Settings, access packages.Access) []sandbox.File {
	const config = `[source.crates-io]
replace-with = "sandpit"

[source.sandpit]
registry = "sparse+%s"
`
	return []sandbox.File{{Path: ".cargo/config.toml", Data: fmt.Appendf(nil, config, access.Index)}}
}

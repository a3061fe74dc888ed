// Package ecosystems lists the ways to install packages. To add one, implement
// packages.Ecosystem in a folder beside this one, and give it a line in All.
package ecosystems

import (
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/cargo"
	"github.com/sandpit/sandpit/internal/packages/conda"
	"github.com/sandpit/sandpit/internal/packages/deno"
	"github.com/sandpit/sandpit/internal/packages/gomod"
	"github.com/sandpit/sandpit/internal/packages/maven"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/packages/pypi"
)

// All gives the ecosystems for packages.Options. A shell's dependencies are the first one's unless they name another.
func All() []packages.Ecosystem {
	return []packages.Ecosystem{
		pypi.Ecosystem{},
		npm.Ecosystem{},
		deno.Ecosystem{},
		gomod.Ecosystem{},
		cargo.Ecosystem{},
		maven.Ecosystem{},
		conda.Ecosystem{},
	}
}

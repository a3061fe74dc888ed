// Package deno installs Deno's npm:, jsr: and URL imports, with Deno.
//
// It fills a DENO_DIR. Programs run with --cached-only and no settings, so the
// folder is made to look as if the public registries had just the installed versions.
package deno

import (
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is Deno's.
type Ecosystem struct{}

var _ interface {
	packages.Ecosystem
	packages.Importer
	packages.ProjectReader
	packages.VariableReader
	packages.Defaulter
	packages.Warner
	packages.ToolchainFetcher
} = Ecosystem{}

var (
	jsrKind = &packages.Kind{Name: "jsr", Prefixed: true, Meets: meetsJSR}
	urlKind = &packages.Kind{Name: "url", Permit: permitURL}
)

func (Ecosystem) Name() string            { return "deno" }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{npm.Kind, jsrKind, urlKind} }

func (Ecosystem) Defaults() []string {
	standard := strings.Fields("jsr:@std/testing jsr:@std/http jsr:@std/path jsr:@std/fs jsr:@std/encoding")
	return append(npm.Ecosystem{}.Defaults(), standard...)
}

func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	e.Env = append(e.Env, "DENO_DIR="+p.Path(rt))
	return nil
}

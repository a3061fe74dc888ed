// Package maven installs the JVM's libraries from Maven repositories.
//
// Maven chooses the versions, in a step that is served POMs and no jar (resolve.go). The host then
// downloads the jars that it chose (install.go). So no code of a project's or a dependency's runs.
package maven

import (
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is that of Java and the other JVM languages.
type Ecosystem struct{}

var _ interface {
	packages.Mirrored
	packages.Exporter
	packages.ProjectReader
	packages.VariableReader
	packages.VariableExpander
	packages.Warner
} = Ecosystem{}

// Kind is an artifact, named GROUP:ARTIFACT. A spec's one extra is its classifier.
var Kind = &packages.Kind{Name: "maven", Meets: meets}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }

// Expose is for a JVM that the program starts. The table's own commands have the jars through Environment.Link.
func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	// The JVM's default, which the variable replaces.
	entries := []string{"."}
	for _, jar := range p.Jars {
		entries = append(entries, p.Path(rt, jar))
	}
	e.Env = append(e.Env, "CLASSPATH="+strings.Join(entries, ":"))
	return nil
}

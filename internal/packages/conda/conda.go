// Package conda installs programs from conda-forge, with micromamba.
//
// micromamba never has a network. The host keeps the channel's listing (index.go) and gives it the part that a
// solve can need (lock.go), then downloads and checks the packages that it chose, for it to link (install.go).
package conda

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Ecosystem is no language's own.
type Ecosystem struct{}

var _ interface {
	packages.Ecosystem
	packages.VariableReader
	packages.VariableExpander
} = Ecosystem{}

// Kind is a package of conda-forge.
var Kind = &packages.Kind{Name: "conda", Operators: true, Numerous: true, Normalize: strings.ToLower, Meets: meets}

func (Ecosystem) Name() string            { return Kind.Name }
func (Ecosystem) Kinds() []*packages.Kind { return []*packages.Kind{Kind} }

// meets is false for a package that came as another's dependency, whose commands are last on PATH.
func meets(p *packages.Part, s packages.Spec) bool {
	for _, have := range p.Specs {
		if have.Name == s.Name {
			return p.HasVersion(s)
		}
	}
	return false
}

// specPattern is a name with a version and a build, and also takes NAME@VERSION.
var specPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		number = `[0-9][a-z0-9._*+!]*`
		clause = ` *(?:==?|~=|!=|<=?|>=?) *` + number
	)
	return regexp.MustCompile(`^(?:conda-forge::)?([a-z0-9_][a-z0-9._+-]*)(?:(` + clause + `(?:[,|]` + clause + `)*|=` +
		number + `=[a-z0-9._*]+)|@(` + number + `)|@latest)?$`)
})

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	const example = "ffmpeg=7.1"
	m := specPattern().FindStringSubmatch(strings.ToLower(text))
	if m == nil || packages.IsArchive(text) || strings.HasSuffix(m[0], ".conda") {
		return packages.Spec{}, example, false
	}
	s := packages.Spec{Kind: Kind, Name: m[1], Version: strings.ReplaceAll(m[2], " ", "")}
	if m[3] != "" {
		s.Version = "=" + m[3]
	}
	return s, example, true
}

func (Ecosystem) ReadManifests(packages.Need) ([]packages.Spec, error) { return nil, nil }

// Expose puts only the named packages' commands first, since the prefix may hold a Python or an OpenSSL that nobody asked for.
func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	e.Env = append(e.Env, "CONDA_PREFIX="+p.Path(rt, prefixFolder))
	e.Bin, e.LastBin = append(e.Bin, p.Path(rt, commandsFolder)), append(e.LastBin, p.Path(rt, prefixFolder, "bin"))
	for _, s := range p.Specs {
		if s.Name == "python" || s.Name == "nodejs" {
			e.Warnings = append(e.Warnings, "conda:"+s.Name+" does not replace the run's own; it is in $CONDA_PREFIX/bin")
		}
	}
	if len(p.Modules) > 0 {
		e.Notes = append(e.Notes, "only $CONDA_PREFIX/bin/python can import conda's "+packages.Brief(p.Modules))
	}
	return nil
}

package packages

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// An Environment is installed packages, held in the cache until it is released.
// Its paths are those inside a sandbox that shows the store's Packages area.
type Environment struct {
	// Key is the same for the same packages on the same toolchain. It is empty
	// when every import was skipped.
	Key string
	// Env tells the toolchain where the packages are.
	Env []string
	// Bin are folders to put before PATH, and LastBin after it.
	Bin, LastBin []string
	// Args are flags for the compiler.
	Args []string
	// Files go over a build's sources, such as a manifest and its checksums.
	Files []sandbox.File
	// Home goes in the sandbox's home folder, such as a font cache.
	Home []sandbox.File
	// Links go in a run's working folder, wherever that has nothing of the same name.
	Links Links
	// Imports are a compiled program's third-party import paths.
	Imports []string
	// Packages maps every package in it, by its normalised name, to its version. A foreign one's name has its prefix.
	Packages map[string]string
	// Installed lists what this call had to install.
	Installed []string
	// Notes say what was left out, which may explain a program's failure.
	Notes []string
	// Warnings are notes for the result however the program ends.
	Warnings []string
	// Incomplete says that an index or the host failed while a package that the program may need was
	// looked for. If the program then fails, the same request may succeed later.
	Incomplete bool
	// Unbuilt is Contents.Unbuilt.
	Unbuilt map[string]string

	parts []*Part
	// own is the environment as it was before its foreign parts. It is nil where it has none.
	own *Environment
	// site and sitePart are from SetSite.
	site     string
	sitePart *Part
}

// Links lead from Paths in one folder to the same paths in Root.
type Links struct {
	Root  string
	Paths []string
}

// Release lets the cache evict the environment. It may be called twice, and on nil.
func (e *Environment) Release() {
	if e != nil {
		for _, p := range e.parts {
			p.entry.Release()
		}
	}
}

// Provides says whether the environment has the module or the package that an import names.
func (e *Environment) Provides(module string) bool {
	return e != nil && slices.ContainsFunc(e.parts, func(p *Part) bool {
		importer, ok := p.ecosystem.(Importer)
		return ok && importer.Provides(p, module)
	})
}

// SetSite exposes a part's folder through the sandbox's virtual environment, which all of a session's languages share.
func (e *Environment) SetSite(p *Part, dir string) { e.site, e.sitePart = dir, p }

// PythonSite returns the host's folder that the sandbox's virtual environment
// is to show, or "". Its packages' commands are in its folder "bin".
func (e *Environment) PythonSite() string {
	if e == nil {
		return ""
	}
	return e.site
}

// Own gives the packages of the language's own ecosystem, which are all that a build sees. e, which may be nil, holds them.
func (e *Environment) Own() *Environment {
	if e == nil || e.own == nil {
		return e
	}
	return e.own
}

// endOwn says that the parts that follow are foreign.
func (e *Environment) endOwn() {
	if e.own == nil {
		own := *e
		own.Packages, e.own = maps.Clone(e.Packages), &own
	}
}

// A Part is one ecosystem's share of an Environment.
type Part struct {
	resolution
	Contents

	ecosystem Ecosystem
	target    string
	foreign   bool
	// entry is nil when every spec was skipped.
	entry *cache.Entry
	// made says that this call installed it.
	made bool
	// incomplete is Environment.Incomplete.
	incomplete bool
}

func (p *Part) isOf(e Ecosystem) bool { return p.ecosystem.Name() == e.Name() }

// Dir gives the host's folder of the part, or "" if nothing was installed.
func (p *Part) Dir() string {
	if p == nil || p.entry == nil {
		return ""
	}
	return p.entry.Dir
}

// Path gives the path that sandboxes have for a place in the part's folder.
func (p *Part) Path(rt *toolchain.Runtime, names ...string) string {
	return rt.Backend.Path(filepath.Join(p.entry.Dir, filepath.Join(names...)))
}

// add takes in the part that answers a query.
func (e *Environment) add(q Query, p *Part) error {
	p.foreign = q.foreignTo != nil
	e.parts = append(e.parts, p)
	e.Notes = append(e.Notes, p.Dropped...)
	e.Incomplete = e.Incomplete || p.incomplete
	for name, outcome := range p.Unbuilt {
		put(&e.Unbuilt, name, outcome)
	}
	asked := map[string]bool{}
	for _, s := range q.Specs {
		switch name := s.ID(); {
		case asked[name]:
		case slices.Contains(p.Skipped, name) && !p.Young[name].IsZero():
			e.Notes = append(e.Notes, name+" was not installed because "+tooYoung)
		case slices.Contains(p.Skipped, name):
			e.Notes = append(e.Notes, name+" was not installed because the package index has no such package")
		case p.Unbuilt[name] != "":
			e.Notes = append(e.Notes, "the install script of "+name+" "+p.Unbuilt[name])
		}
		asked[s.ID()] = true
	}
	if p.entry == nil {
		return nil
	}
	if !p.foreign {
		e.Key, e.Packages = p.Environment, maps.Clone(p.Packages)
	} else {
		e.Key = cache.Key(e.Key, p.Environment)
		for name, version := range p.Packages {
			put(&e.Packages, q.ecosystem.Name()+":"+name, version)
		}
	}
	if p.made {
		e.report(q, p, asked)
	}
	home, err := ReadFiles(filepath.Join(p.entry.Dir, "home"), p.Home...)
	if err != nil {
		return err
	}
	e.Home = append(e.Home, home...)
	err = q.ecosystem.Expose(e, q.Runtime, p)
	if exposer, ok := q.ecosystem.(ForeignExposer); ok && p.foreign {
		exposer.ExposeForeign(e, q.Runtime, p)
	}
	return err
}

// report lists what is new.
func (e *Environment) report(q Query, p *Part, asked map[string]bool) {
	kind := q.ecosystem.Kinds()[0]
	for _, name := range slices.Sorted(maps.Keys(p.Packages)) {
		label := kind.label(name, p.Packages[name])
		sessionHas := q.Pinned != nil && q.Pinned.Packages[name] == p.Packages[name]
		known := sessionHas || slices.Contains(e.Installed, label)
		if !known && (asked[name] || !kind.Numerous) {
			e.Installed = append(e.Installed, label)
		}
	}
}

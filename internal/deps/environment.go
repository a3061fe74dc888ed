package deps

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// An Environment is installed packages, held in the cache until it is released.
// Its paths are those inside a sandbox that shows the store's Packages area.
type Environment struct {
	// Key is the same for the same packages on the same toolchain. It is empty
	// when every import was skipped.
	Key string
	// Env tells the toolchain where the packages are.
	Env []string
	// Bin are folders to put before PATH.
	Bin []string
	// Args are flags for rustc.
	Args []string
	// Files go over a build's sources: Go's go.mod and go.sum.
	Files []sandbox.File
	// Home goes in the sandbox's home folder: matplotlib's font cache.
	Home []sandbox.File
	// Imports are a Go program's third-party import paths.
	Imports []string
	// Packages maps every package in it to its version. Python's names are normalised.
	Packages map[string]string
	// Installed lists what this call had to install.
	Installed []string
	// Notes say what was left out, which may explain a program's failure.
	Notes []string
	// Incomplete says that an index or the host failed while a package that the program may need was
	// looked for. If the program then fails, the same request may succeed later.
	Incomplete bool
	// Scripted are the npm packages in it whose install scripts did not run.
	Scripted []string

	parts []*part
	// project is what the request, or its session, says about indexes and versions.
	project Project
}

// Release lets the cache evict the environment. It may be called twice, and on nil.
func (e *Environment) Release() {
	if e != nil {
		for _, p := range e.parts {
			p.entry.Release()
		}
	}
}

// part gives what the environment has for a target, if anything.
func (e *Environment) part(t target) *part {
	if e == nil {
		return nil
	}
	if at := slices.IndexFunc(e.parts, func(p *part) bool { return p.target == t.id }); at >= 0 {
		return e.parts[at]
	}
	return nil
}

// A part is one ecosystem's share of an Environment. Only Bash has two.
type part struct {
	target string
	resolution
	contents
	entry *cache.Entry
	// made says that this call installed it.
	made bool
	// incomplete is Environment.Incomplete.
	incomplete bool
}

// contentsFile describes an environment's folder, at its top.
const contentsFile = "sandpit.json"

type contents struct {
	Packages map[string]string
	// Home lists the files of the folder "home".
	Home []string `json:",omitempty"`
	// Libraries maps each of a Rust program's crates to its file in the folder "deps".
	Libraries map[string]string `json:",omitempty"`
	// Modules are the Python modules that it provides.
	Modules []string `json:",omitempty"`
	// Scripted are the npm packages whose install scripts did not run.
	Scripted []string `json:",omitempty"`
}

// add takes in the part that answers an order.
func (e *Environment) add(o order, p *part) error {
	e.parts = append(e.parts, p)
	e.Notes = append(e.Notes, p.Dropped...)
	e.Incomplete = e.Incomplete || p.incomplete
	e.Scripted = append(e.Scripted, p.Scripted...)
	asked := map[string]bool{}
	for _, s := range o.specs {
		switch name := s.id(); {
		case asked[name]:
		case slices.Contains(p.Skipped, name) && !p.Young[name].IsZero():
			e.Notes = append(e.Notes, name+" was not installed because "+tooYoung)
		case slices.Contains(p.Skipped, name):
			e.Notes = append(e.Notes, name+" was not installed because the package index has no such package")
		case slices.Contains(p.Scripted, name):
			e.Notes = append(e.Notes, name+" has an install script, which Sandpit does not run")
		}
		asked[s.id()] = true
	}
	if p.entry == nil {
		return nil
	}
	if e.Key == "" {
		e.Key, e.Packages = p.Environment, maps.Clone(p.Packages)
	} else {
		e.Key = cache.Key(e.Key, p.Environment)
		for name, version := range p.Packages {
			e.Packages[o.kind+":"+name] = version
		}
	}
	if p.made {
		e.report(o, p, asked)
	}
	home, err := readFiles(filepath.Join(p.entry.Dir, "home"), p.Home...)
	if err != nil {
		return err
	}
	e.Home = append(e.Home, home...)
	return o.ecosystem.expose(e, o.Runtime, p)
}

// report lists what is new. Of JavaScript's packages, which come in hundreds, it lists those asked for.
func (e *Environment) report(o order, p *part, asked map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(p.Packages)) {
		label := o.label(name, p.Packages[name])
		known := slices.Contains(e.Installed, label) || o.pinned != nil && o.pinned.Packages[name] == p.Packages[name]
		if !known && (asked[name] || o.kind != kindNPM && o.kind != kindDeno) {
			e.Installed = append(e.Installed, label)
		}
	}
}

// inside gives the path that sandboxes have for a place in the part's folder.
func (p *part) inside(rt *language.Runtime, names ...string) string {
	return rt.Backend.Path(filepath.Join(p.entry.Dir, filepath.Join(names...)))
}

func readFiles(dir string, names ...string) (files []sandbox.File, err error) {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, sandbox.File{Path: name, Data: data})
	}
	return files, nil
}

func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// encode gives the JSON of a value that always has one.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

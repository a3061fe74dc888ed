package deps

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// cargo compiles crates once, so that a program's build is one rustc command.
type cargo struct{}

// usualFeatures are what programs expect of a crate that is named with none.
func usualFeatures(crate string) []string {
	return map[string][]string{"serde": {"derive"}, "clap": {"derive"}, "tokio": {"full"}, "uuid": {"v4"}}[crate]
}

func libraryName(crate string) string { return strings.ReplaceAll(crate, "-", "_") }

// lock gives a Cargo.toml.
func (cargo) lock(_ *job, specs []spec) (string, error) {
	dependencies := map[string]any{}
	for _, s := range specs {
		if s.Extras == nil {
			s.Extras = usualFeatures(s.Name)
		}
		dependencies[s.Name] = map[string]any{"version": caret(s.Version), "features": append([]string{}, s.Extras...)}
	}
	data, err := toml.Marshal(map[string]any{
		"package":      map[string]string{"name": "sandpit-environment", "version": "0.0.0", "edition": "2021"},
		"lib":          map[string]string{"path": "lib.rs"},
		"workspace":    map[string]any{},
		"dependencies": dependencies,
	})
	return string(data), err
}

const cargoConfig = `[source.crates-io]
replace-with = "sandpit"
[source.sandpit]
registry = "sparse+` + registry.CratesAddress + `"
[resolver]
incompatible-rust-versions = "fallback"
`

func (cargo) install(j *job, manifest, dir string) (contents, error) {
	tool := j.Tools["cargo"]
	if tool == "" {
		return contents{}, hostFailure("cannot install %s: this Rust has no cargo beside it; install cargo", brief(j.specs))
	}
	scratch := filepath.Join(dir, "scratch")
	b := bench{
		target: dir, online: true,
		files: []sandbox.File{{Path: "Cargo.toml", Data: []byte(manifest)}, {Path: "lib.rs"}, {Path: ".cargo/config.toml", Data: []byte(cargoConfig)}},
		env: []string{
			"CARGO_HOME=" + j.Backend.Path(filepath.Join(scratch, "home")), "CARGO_TARGET_DIR=" + j.Backend.Path(filepath.Join(scratch, "target")),
			"RUSTC=" + j.Tool(), "CARGO_NET_RETRY=1", "CARGO_HTTP_MULTIPLEXING=false",
		},
	}
	call.Report(j.ctx, "Fetching %s", brief(j.specs))
	var locked bytes.Buffer
	err := j.step(b, func(w *workshop) error {
		if _, err := w.run("", tool, "fetch"); err != nil {
			return err
		}
		return w.Fetch(w.ctx, w.Dirs.Workspace, "Cargo.lock", maxPrinted, &locked)
	})
	if err != nil {
		return contents{}, err
	}
	// Build scripts and macros are packages' code. They run with no network, and
	// what they write is kept with just these crates.
	call.Report(j.ctx, "Compiling %s", brief(j.specs))
	b.online, b.files = false, append(b.files, sandbox.File{Path: "Cargo.lock", Data: locked.Bytes()})
	var messages string
	err = j.step(b, func(w *workshop) (err error) {
		messages, err = w.run("", tool, "build", "--release", "--frozen", "--message-format=json-render-diagnostics")
		return err
	})
	if err != nil {
		return contents{}, err
	}
	c, err := keepLibraries(dir, messages, locked.String())
	return c, errors.Join(err, safefs.RemoveAll(scratch))
}

// An artifact is Cargo's message about one compiled target.
type artifact struct {
	Package   string `json:"package_id"`
	Filenames []string
	Target    struct {
		Name string
		Kind []string
	}
	Profile struct {
		Optimisation string `json:"opt_level"`
	}
}

// is reads both forms of a package id: "SOURCE#NAME@VERSION" and "NAME VERSION (SOURCE)".
func (a artifact) is(name, version string) bool {
	return strings.HasSuffix(a.Package, "#"+name+"@"+version) || strings.HasPrefix(a.Package, name+" "+version+" ")
}

// keepLibraries saves the compiled crates in "deps", and notes which are the program's own dependencies.
func keepLibraries(dir, messages, cargoLock string) (contents, error) {
	c := contents{Packages: map[string]string{}, Libraries: map[string]string{}}
	var lock struct {
		Package []struct {
			Name, Version, Source string
			Dependencies          []string
		}
	}
	if _, err := toml.Decode(cargoLock, &lock); err != nil {
		return c, err
	}
	var direct []string
	for _, p := range lock.Package {
		if p.Source == "" {
			direct = p.Dependencies
		}
	}
	for line := range strings.Lines(messages) {
		var a artifact
		if json.Unmarshal([]byte(line), &a) != nil || len(a.Filenames) == 0 || slices.Contains(a.Target.Kind, "custom-build") {
			continue
		}
		file := a.Filenames[max(0, slices.IndexFunc(a.Filenames, func(f string) bool { return path.Ext(f) == ".rlib" }))]
		for _, p := range lock.Package {
			if !a.is(p.Name, p.Version) || p.Source == "" {
				continue
			}
			isDirect := slices.Contains(direct, p.Name) || slices.Contains(direct, p.Name+" "+p.Version)
			if isDirect || c.Packages[p.Name] == "" {
				c.Packages[p.Name] = p.Version
			}
			// A crate that a macro uses too is compiled a second time, unoptimised.
			if isDirect && (a.Profile.Optimisation != "0" || slices.Contains(a.Target.Kind, "proc-macro")) {
				c.Libraries[libraryName(a.Target.Name)] = path.Base(filepath.ToSlash(file))
			}
		}
	}
	return c, gatherLibraries(dir)
}

// gatherLibraries copies what rustc links, wherever this Cargo's layout has it.
func gatherLibraries(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll("deps"); err != nil {
		return err
	}
	for name, info := range safefs.Walk(root, "scratch/target", func(string, fs.FileInfo) bool { return true }) {
		if !info.Mode().IsRegular() || !slices.Contains([]string{".rlib", ".rmeta", ".so", ".dylib", ".dll"}, path.Ext(name)) {
			continue
		}
		file, _, err := safefs.Open(root, name)
		if err != nil {
			return err
		}
		_, err = safefs.Save(dir, "deps/"+path.Base(name), file, maxTool, false)
		if file.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (cargo) expose(e *Environment, rt *language.Runtime, p *part) error {
	e.Args = append(e.Args, "-L", "dependency="+p.inside(rt, "deps"))
	for _, name := range slices.Sorted(maps.Keys(p.Libraries)) {
		e.Args = append(e.Args, "--extern", name+"="+p.inside(rt, "deps", p.Libraries[name]))
	}
	return nil
}

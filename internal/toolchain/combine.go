package toolchain

import (
	"path/filepath"
	"slices"
	"strings"
)

// FirstWithPackages returns the most used of the built-in languages whose "packages" is name, or nil.
func (l *Language) FirstWithPackages(name string) *Language {
	line := "\npackages = \"" + name + "\"\n"
	for _, r := range l.table.rows {
		if strings.Contains(r.text, line) {
			return l.table.parse(r)
		}
	}
	return nil
}

// InSameImage returns the toolchain that tc's image would have for another language.
func (tc *Toolchain) InSameImage(l *Language) *Toolchain { return InImage(l, tc.Image, tc.digest) }

// Bare returns the system that tc runs on, with none of its tools. Its Fingerprint also covers identity.
func (tc *Toolchain) Bare(identity string) *Toolchain {
	bare := &Toolchain{Language: tc.Language, Image: tc.Image, digest: tc.digest, Fingerprint: hash(tc.digest, identity)}
	if tc.Image == "" {
		bare.Env = []string{"PATH=" + searchPath(nil, nil)}
	}
	return bare
}

// With returns tc for a sandbox whose programs can start other's tools too. tc's own come first.
func (tc *Toolchain) With(other *Toolchain) *Toolchain {
	both := *tc
	both.Fingerprint = hash(tc.Fingerprint, other.Fingerprint)
	both.Dirs, both.own, both.Env = slices.Clone(tc.Dirs), slices.Concat(tc.own, other.own), slices.Clone(tc.Env)
	for _, dir := range other.Dirs {
		if !withinAny(dir, both.Dirs) {
			both.Dirs = append(both.Dirs, dir)
		}
	}
	if other.Language.isPython() {
		// The sandbox's virtual environment has Python's commands.
		both.Python, both.PythonID, both.PythonBin = other.Python, other.PythonID, ""
	} else if other.NodeTools != nil {
		both.NodeGlobal, both.NodeTools = other.NodeGlobal, other.NodeTools
		both.NodeCommands, both.NodeSearched = other.NodeCommands, other.NodeSearched
	}
	for _, entry := range other.Env {
		name, value, _ := strings.Cut(entry, "=")
		at := slices.IndexFunc(both.Env, func(have string) bool { return strings.HasPrefix(have, name+"=") })
		if at < 0 {
			both.Env = append(both.Env, entry)
		} else if name == "PATH" && !other.Language.isPython() {
			own := filepath.SplitList(strings.TrimPrefix(both.Env[at], "PATH="))
			both.Env[at] = "PATH=" + searchPath(slices.Concat(own, filepath.SplitList(value)), nil)
		}
	}
	return &both
}

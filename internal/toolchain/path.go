package toolchain

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// withAllToolchains adds every installed language's folders, programs and settings to at.
func (s *search) withAllToolchains(self *Language, at location) location {
	before, after := filepath.SplitList(at.Path), []string(nil)
	before = slices.DeleteFunc(before, isSystemBin)
	own := len(s.stamps)
	// Go's row turns cgo off for Sandpit's builds. A project's own go command decides as it does outside.
	chosen, set := map[string]bool{}, map[string]bool{"CGO_ENABLED": true}
	for _, l := range self.table.All() {
		other, ok := s.locate(l)
		if !ok {
			continue
		}
		companions := s.addCompanions(l, &other)
		at.Dirs = append(at.Dirs, other.Dirs...)
		for _, tool := range slices.Concat(l.Tools, l.Optional, companions) {
			// A toolchain's folder may hold its own python or openssl, so it
			// goes first only where the system's tool would hide the chosen one.
			name := toolKeys(tool)[0]
			path, ok := other.Tools[name]
			if !ok || chosen[name] {
				continue
			}
			chosen[name] = true
			if s.systemHas(filepath.Base(path)) {
				before = append(before, filepath.Dir(path))
			} else {
				after = append(after, filepath.Dir(path))
			}
		}
		for _, entry := range (&Toolchain{Language: l, Tools: other.Tools, Root: other.Root}).settings() {
			if name, _, _ := strings.Cut(entry, "="); !set[name] {
				set[name] = true
				at.Env = append(at.Env, entry)
			}
		}
	}
	// Another toolchain's coming or going shows in its folders. Its upgrade in
	// place changes nothing here, and each stamp costs every run a system call.
	s.stamps = append(s.stamps[:own], slices.DeleteFunc(s.stamps[own:], func(st stamp) bool { return s.tools[st.Path] })...)
	// The folder that Install fills holds only toolchains, and one mount is quicker than many.
	if slices.ContainsFunc(at.Dirs, func(dir string) bool { return within(dir, s.installed) }) {
		at.Dirs = append(at.Dirs, s.installed)
	}
	at.Dirs = outermost(at.Dirs)
	at.Path = searchPath(before, after)
	at.Identity += strings.Join(slices.Concat(at.Dirs, at.Env, []string{at.Path}), "\n")
	return at
}

// addCompanions adds those of a language's that the host has to at, and gives their names.
func (s *search) addCompanions(l *Language, at *location) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(l.Companions)) {
		path, real := s.findTool(name, s.searchFolders())
		// One with no folder of its own is a script of the user's, which starts something out of sight.
		if real != "" && (withinAny(real, systemFolders()) || !s.isShared(rootOf(real))) {
			at.Tools[name], s.tools[real], names = path, true, append(names, name)
			at.Dirs = append(at.Dirs, s.matches(l.Companions[name], rootOf(real))...)
		}
	}
	return names
}

func (s *search) systemHas(name string) bool {
	return slices.ContainsFunc(systemBins(), func(dir string) bool { return s.executable(dir, name) != "" })
}

func systemBins() []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(os.Getenv("SystemRoot"), "System32")}
	}
	return []string{"/usr/local/bin", "/usr/bin", "/bin"}
}

func isSystemBin(dir string) bool { return slices.Contains(systemBins(), dir) }

// searchPath returns a PATH with the system's folders between the others.
func searchPath(before, after []string) string {
	var path []string
	for _, dir := range slices.Concat(slices.DeleteFunc(slices.Clone(before), isSystemBin), systemBins(), after) {
		if !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	return strings.Join(path, string(filepath.ListSeparator))
}

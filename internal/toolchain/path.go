package toolchain

import (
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
	chosen, set := map[string]bool{}, map[string]bool{}
	for _, l := range self.table.All() {
		other, ok := s.locate(l)
		if !ok {
			continue
		}
		at.Dirs = append(at.Dirs, other.Dirs...)
		for _, tool := range slices.Concat(l.Tools, l.Optional) {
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

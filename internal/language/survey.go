package language

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A survey is one search of the host. It stamps all that it looks at.
type survey struct {
	home, installed string
	public          bool
	writable        []string
	stamps          stamps
	seen            map[string]stamp
	// folders is the search path, once it is needed.
	folders []string
	// private is a tool that was passed over because other users cannot reach it.
	private string
}

// A location is where a language's tools are, and what a sandbox needs for them.
type location struct {
	Tools           map[string]string
	Root, Bin, Path string
	Dirs            []string
	// Env holds the settings of the other toolchains on Path.
	Env []string
	// Identity changes when a tool does.
	Identity string
	// Installed is the real path of the folder that Install fills.
	Installed string
}

func (f *Finder) newSurvey() *survey {
	home, _ := os.UserHomeDir()
	s := &survey{home: realPath(home), public: f.public, seen: map[string]stamp{}}
	for _, dir := range f.writable {
		if dir, err := filepath.Abs(dir); err == nil {
			s.writable = append(s.writable, realPath(dir))
		}
	}
	if f.dataDir != "" {
		s.installed = filepath.Join(realPath(f.dataDir), "toolchains")
	}
	return s
}

func (s *survey) stamp(path string) stamp {
	st, ok := s.seen[path]
	if !ok {
		st = stampOf(path)
		s.seen[path] = st
		s.stamps = append(s.stamps, st)
	}
	return st
}

func (s *survey) read(path string) string {
	s.stamp(path)
	data, _ := os.ReadFile(path)
	return string(data)
}

// locate finds all of a language's tools. The others are taken from beside
// the main one where they can be, so that javac and java are of one JDK.
func (s *survey) locate(l *Language) (location, bool) {
	if l.OS != "" && l.OS != runtime.GOOS {
		return location{}, false
	}
	at := location{Tools: map[string]string{}, Installed: s.installed}
	var beside, bins []string
	if prefix := l.prefix(s.installed); s.isInstalled(prefix) {
		beside = []string{filepath.Join(prefix, "bin")}
	}
	for i, tool := range slices.Concat(l.Tools, l.Optional) {
		folders := beside
		if i < len(l.Tools) {
			folders = slices.Concat(beside, s.searchFolders())
		}
		path, real := s.findTool(tool, folders)
		if path == "" && i < len(l.Tools) {
			return location{}, false
		} else if path == "" {
			continue
		}
		if i == 0 {
			at.Root, at.Bin = s.rootOf(real), filepath.Dir(real)
			beside = []string{at.Bin, filepath.Dir(path), filepath.Join(at.Root, "bin")}
		}
		for _, key := range toolKeys(tool) {
			at.Tools[key] = path
		}
		at.Identity += s.stamp(real).String()
		at.Dirs = append(at.Dirs, s.ownFolders(real)...)
		bins = append(bins, filepath.Dir(path))
	}
	at.Dirs = outermost(append(at.Dirs, s.matches(l.Dirs, at.Root)...))
	at.Path = searchPath(bins, nil)
	return at, true
}

// findTool returns the path to start a tool by, and the file that it leads to.
func (s *survey) findTool(tool string, folders []string) (path, real string) {
	names := strings.Split(tool, "|")
	for _, folder := range folders {
		for _, name := range names {
			dir := folder
			if filepath.IsAbs(name) {
				dir, name = filepath.Dir(name), filepath.Base(name)
			}
			found := s.behindManager(s.executable(dir, name))
			if found == "" {
				continue
			}
			real := realPath(found)
			if s.public && !reachable(real) {
				s.private = real
				continue
			}
			// A link that is replaced shows in its folder, and a tool that is, in its own stamp.
			links := linkChain(found)
			for _, link := range links {
				s.stamp(filepath.Dir(link))
			}
			return entryPoint(links, s.ownFolders(real)), real
		}
	}
	return "", ""
}

// executable returns the program called name in dir, or "".
func (s *survey) executable(dir, name string) string {
	if !s.stamp(dir).exists() {
		return ""
	}
	if runtime.GOOS == "windows" && filepath.Ext(name) == "" {
		name += ".exe"
	}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || runtime.GOOS != "windows" && info.Mode()&0o111 == 0 {
		return ""
	}
	if len(s.writable) > 0 && slices.ContainsFunc(append(linkChain(path), path), func(link string) bool { return withinAny(link, s.writable) }) {
		return ""
	}
	return path
}

// matches expands patterns to what exists outside the system's folders.
func (s *survey) matches(patterns []string, root string) []string {
	var found []string
	for _, pattern := range patterns {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(root, pattern)
		}
		if withinAny(pattern, systemFolders()) {
			continue
		}
		s.stamp(filepath.Dir(pattern))
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if _, err := os.Stat(path); err == nil && !s.isShared(realPath(path)) {
				found = append(found, path)
			}
		}
	}
	return found
}

// withAllToolchains adds every installed language's folders, programs and settings to at.
func (s *survey) withAllToolchains(self *Language, at location) location {
	before, after := filepath.SplitList(at.Path), []string(nil)
	before = slices.DeleteFunc(before, isSystemBin)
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
	// The folder that Install fills holds only toolchains, and one mount is quicker than many.
	if slices.ContainsFunc(at.Dirs, func(dir string) bool { return within(dir, s.installed) }) {
		at.Dirs = append(at.Dirs, s.installed)
	}
	at.Dirs = outermost(at.Dirs)
	at.Path = searchPath(before, after)
	at.Identity += strings.Join(slices.Concat(at.Dirs, at.Env, []string{at.Path}), "\n")
	return at
}

func (s *survey) systemHas(name string) bool {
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

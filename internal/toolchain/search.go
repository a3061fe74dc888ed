package toolchain

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/text"
)

// A search is one look through the host for tools. It stamps all that it looks at.
type search struct {
	home, installed string
	public          bool
	writable        []string
	stamps          stamps
	seen            map[string]stamp
	// tools are the files of the tools that were found.
	tools map[string]bool
	// bins are the folders that tools other than Python's were found in.
	bins map[string]bool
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
	Installed    string
	Interpreters Interpreters
}

func (f *Finder) newSearch() *search {
	home, _ := os.UserHomeDir()
	s := &search{
		home: realPath(home), public: f.public,
		seen: map[string]stamp{}, tools: map[string]bool{}, bins: map[string]bool{},
	}
	for _, dir := range f.Writable() {
		if dir, err := filepath.Abs(dir); err == nil {
			s.writable = append(s.writable, realPath(dir))
		}
	}
	if f.dataDir != "" {
		s.installed = filepath.Join(realPath(f.dataDir), "toolchains")
	}
	return s
}

func (s *search) stamp(path string) stamp {
	st, ok := s.seen[path]
	if !ok {
		st = stampOf(path)
		s.seen[path] = st
		s.stamps = append(s.stamps, st)
	}
	return st
}

func (s *search) read(path string) string {
	s.stamp(path)
	data, _ := os.ReadFile(path)
	return string(text.TrimBOM(data))
}

// locate finds all of a language's tools. The others are taken from beside
// the main one where they can be, so that javac and java are of one JDK.
func (s *search) locate(l *Language) (location, bool) {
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
		s.tools[real] = true
		at.Dirs = append(at.Dirs, s.ownFolders(real)...)
		bins = append(bins, filepath.Dir(path))
		if !l.isPython() {
			s.bins[filepath.Dir(path)] = true
		}
	}
	at.Dirs = outermost(append(at.Dirs, s.matches(l.Dirs, at.Root)...))
	at.Path = searchPath(bins, nil)
	return at, true
}

// findTool returns the path to start a tool by, and the file that it leads to.
func (s *search) findTool(tool string, folders []string) (path, real string) {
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
func (s *search) executable(dir, name string) string {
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
	canBePlanted := func(link string) bool { return withinAny(link, s.writable) }
	if len(s.writable) > 0 && slices.ContainsFunc(append(linkChain(path), path), canBePlanted) {
		return ""
	}
	return path
}

// matches expands patterns to what exists outside the system's folders.
func (s *search) matches(patterns []string, root string) []string {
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

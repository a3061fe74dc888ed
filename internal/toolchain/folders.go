package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemFolders are what every native sandbox shows.
func systemFolders() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives"}
}

// ownFolders returns what a sandbox must show for the tool at real. Where the
// tool has no folder to itself, that is the file alone.
func (s *search) ownFolders(real string) []string {
	if withinAny(real, systemFolders()) {
		return nil
	}
	// These managers link each package against others in their store.
	if within(real, "/nix/store") {
		return []string{"/nix/store"}
	}
	if brew, _, found := strings.Cut(real, "/Cellar/"); found {
		return s.matches([]string{"Cellar", "opt", "lib"}, brew)
	}
	root := s.rootOf(real)
	switch {
	case s.isShared(root):
		return []string{real}
	case holdsAny(root, "condabin", "envs", ".condarc"):
		// Conda's base also holds its settings, downloads and other environments.
		return append(s.matches([]string{"bin", "lib", "libexec", "include", "share", "ssl", "*-conda-*"}, root), real)
	case holdsAny(root, "lib", "lib64", "libexec", "conda-meta", "pkg/tool", "host/fxr", "vlib", "pwsh.dll", "src/sass.snapshot"):
		return []string{root}
	}
	return []string{real}
}

// rootOf returns the folder that a tool was installed into.
func (s *search) rootOf(real string) string {
	if withinAny(real, systemFolders()) {
		return rootOf(real)
	}
	// A conda package may keep its programs deep inside the environment whose libraries they use.
	for dir := filepath.Dir(real); !s.isShared(dir); dir = filepath.Dir(dir) {
		if holdsAny(dir, "conda-meta") {
			return dir
		}
	}
	// An npm package's command needs the package and the ones beside it.
	if prefix, _, found := strings.Cut(real, "/lib/node_modules/"); found {
		return prefix
	}
	return rootOf(real)
}

func rootOf(real string) string {
	dir := filepath.Dir(real)
	if filepath.Base(dir) == "bin" {
		return filepath.Dir(dir)
	}
	return dir
}

// isShared says that a folder may hold more than a toolchain: it is a home, a
// top-level folder, a project, or a place in a home for settings or documents.
func (s *search) isShared(dir string) bool {
	parent, name := filepath.Dir(dir), filepath.Base(dir)
	inHome := parent == s.home || parent == "/root" || filepath.Dir(parent) == "/home"
	return within(s.home, dir) || parent == filepath.Dir(parent) ||
		slices.Contains([]string{"/home", "/Users", "/var"}, parent) ||
		inHome && (strings.HasPrefix(name, ".") || slices.Contains([]string{"Desktop", "Documents", "Downloads"}, name)) ||
		dir == filepath.Join(s.home, ".local", "share") ||
		holdsAny(dir, ".git", ".env", ".npmrc", ".ssh", "credentials.toml")
}

func holdsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// linkChain returns path and each file that it leads to, with their folders resolved.
func linkChain(path string) []string {
	const maxLinks = 40
	var chain []string
	for range maxLinks {
		path = filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
		chain = append(chain, path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return chain
}

// entryPoint returns the first link from which the rest of the chain is
// visible in a sandbox. The real file will not always do: clang++ is a link
// to clang, which acts on the name that it is called by.
func entryPoint(chain, shown []string) string {
	if len(shown) == 0 {
		shown = systemFolders()
	}
	i := len(chain) - 1
	for i > 0 && withinAny(chain[i-1], shown) {
		i--
	}
	for i < len(chain)-1 && within(chain[i], "/etc/alternatives") {
		i++
	}
	return chain[i]
}

// reachable says whether any user may enter every folder above path.
func reachable(path string) bool {
	for {
		info, err := os.Stat(path)
		if err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		if path == filepath.Dir(path) {
			return true
		}
		path = filepath.Dir(path)
	}
}

// outermost sorts paths and drops those inside another.
func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !withinAny(path, kept) {
			kept = append(kept, path)
		}
	}
	return kept
}

func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// realPath resolves links, and leaves a path that does not exist as it is.
func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return real
	}
	return path
}

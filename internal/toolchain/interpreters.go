package toolchain

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Interpreters are the Python and the Node that a toolchain's programs can start, whatever their own language.
type Interpreters struct {
	// Python is empty where there is none. PythonID changes when it does.
	Python, PythonID string
	// PythonBin is a folder that is on PATH for Python's sake alone.
	PythonBin string
	// NodeGlobal are the folders that "npm install -g" fills. NodeCommands says that some package there is no toolchain.
	NodeGlobal   []string
	NodeCommands bool
	// NodeTools are the global packages that are toolchains or package managers.
	NodeTools []string
	// NodeSearched says that require would find packages in a folder of the host's.
	NodeSearched bool
}

func (s *search) interpreters(l *Language, at location) (found Interpreters) {
	if runtime.GOOS == "windows" {
		return found
	}
	// A tool that is itself a Python script needs the packages that it was installed with.
	if python := s.startedBy(l, at, "python"); python != "" && (l.isPython() || !isPythonScript(mainTool(l, at))) {
		found.Python, found.PythonID = python, python+s.stamp(realPath(python)).String()
		if dir := filepath.Dir(python); !isSystemBin(dir) && !s.bins[dir] {
			found.PythonBin = dir
		}
	}
	if node := s.startedBy(l, at, "javascript"); node != "" {
		s.addNodeFolders(&found, s.rootOf(realPath(node)))
	}
	return found
}

func mainTool(l *Language, at location) string { return at.Tools[toolKeys(l.Tools[0])[0]] }

// startedBy returns the main tool of the language with that id, as l's programs have it, or "".
func (s *search) startedBy(l *Language, at location, id string) string {
	other, err := l.table.Lookup(id)
	switch {
	case err != nil:
		return ""
	case l.Packages != "" && l.Packages == other.Packages:
		return mainTool(l, at)
	case l.AllToolchains:
		there, _ := s.locate(other)
		return mainTool(other, there)
	}
	name := map[string]string{"python": "python3", "javascript": "node"}[id]
	for _, dir := range filepath.SplitList(at.Path) {
		if path := s.executable(dir, name); path != "" && withinAny(realPath(path), slices.Concat(at.Dirs, systemFolders())) {
			return path
		}
	}
	return ""
}

func isPythonScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	return strings.HasPrefix(line, "#!") && strings.Contains(line, "python")
}

func (s *search) addNodeFolders(found *Interpreters, root string) {
	global, searched := []string{root + "/lib/node_modules"}, []string{root + "/lib/node"}
	if root == "/usr" {
		// Debian's Node and npm are patched to use these.
		global = append(global, "/usr/local/lib/node_modules")
		searched = append(searched, "/usr/share/nodejs", "/usr/lib/nodejs")
	}
	found.NodeSearched = slices.ContainsFunc(searched, func(dir string) bool { return s.stamp(dir).exists() })
	found.NodeTools = []string{"npm", "corepack", "yarn", "pnpm"}
	for tool := range s.tools {
		if _, rest, ok := strings.Cut(tool, "/lib/node_modules/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			found.NodeTools = append(found.NodeTools, name)
		}
	}
	for _, dir := range global {
		if !s.stamp(dir).exists() {
			continue
		}
		found.NodeGlobal = append(found.NodeGlobal, dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			found.NodeCommands = found.NodeCommands || !slices.Contains(found.NodeTools, entry.Name())
		}
	}
}

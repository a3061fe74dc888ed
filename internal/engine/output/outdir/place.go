package outdir

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Place is the output folder as it is now.
type Place struct {
	// Path is the folder as the operator named it.
	Path string
	// The folder is Rel beneath Base, which has no link in it and which no program can replace.
	Base, Rel string
	// Hidden are Sandpit's own paths.
	Hidden []string
}

// A namer chooses where in a Place a file may lie. Its paths are relative to the Place and slash-separated.
type namer struct {
	Place
	survey *survey
	// hidden is Place.Hidden, folded.
	hidden []string
	// dirs holds the answers of dir.
	dirs map[[2]string]namedDir
}

type namedDir struct {
	rel string
	// ofTool says that a tool may act on a file of any name there.
	ofTool bool
}

func newNamer(place Place) *namer {
	n := &namer{Place: place, survey: newSurvey(), dirs: map[[2]string]namedDir{}}
	for _, name := range place.Hidden {
		n.hidden = append(n.hidden, fold(resolve(name)))
	}
	return n
}

func (n *namer) real(rel string) string { return filepath.Join(n.Base, n.Rel, filepath.FromSlash(rel)) }

// isHidden keeps a program from changing its own policy, or Sandpit itself.
func (n *namer) isHidden(rel string) bool { return slices.Contains(n.hidden, fold(n.real(rel))) }

// callerFolder is empty for a caller with no token.
func (n *namer) callerFolder(caller string) string {
	if caller == "" {
		return ""
	}
	name := callerFolder(caller)
	if info, err := os.Lstat(n.real(name)); err == nil && !info.IsDir() || n.isHidden(name) {
		return markedFolder(caller)
	}
	return name
}

// file gives the place of a program's file within folder.
func (n *namer) file(folder, file string) string {
	dir, name := n.dir(folder, path.Dir(file)), path.Base(file)
	if dir.ofTool && strings.HasSuffix(fold(n.real(dir.rel)), ".d/") {
		// Whatever its name, every file directly in such a folder is read.
		dir.rel = path.Join(dir.rel, "sandpit"+inertSuffix)
	}
	if obeyed(name, true) || dir.ofTool && !isData(foldName(name)) || n.isHidden(path.Join(dir.rel, name)) {
		name = inert(name)
	}
	return path.Join(dir.rel, storable(name))
}

// dir is file for a program's folder.
func (n *namer) dir(folder, dir string) namedDir {
	key := [2]string{folder, dir}
	if named, known := n.dirs[key]; known {
		return named
	}
	rel := folder
	if dir != "." {
		parent, name := n.dir(folder, path.Dir(dir)).rel, path.Base(dir)
		if obeyed(name, false) || n.isHidden(path.Join(parent, name)) {
			name = inert(name)
		}
		rel = path.Join(parent, storable(name))
	}
	// A tool may know the folder by either path, where one is a link to the other.
	ofTool := n.survey.belongsToTool(n.real(rel)) || n.survey.belongsToTool(filepath.Join(n.Path, rel))
	n.dirs[key] = namedDir{rel, ofTool}
	return n.dirs[key]
}

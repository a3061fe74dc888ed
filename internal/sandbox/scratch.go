package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandpit/sandpit/internal/safefs"
)

// Scratch is a private host folder that holds a sandbox's writable folders, on tiers that have no mounts.
type Scratch struct {
	Path string
	Dirs Dirs
}

// NewScratch makes the folder, in parent or else the system's temporary one. The guest makes those within it.
func NewScratch(parent string) (Scratch, error) {
	dir, err := os.MkdirTemp(parent, "sandpit-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Scratch{}, fmt.Errorf("making the sandbox's folder: %w; set TMPDIR to a writable one", err)
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	return Scratch{dir, Dirs{Workspace: in("workspace"), Home: in("home"), Tmp: in("tmp"), Private: in("private")}}, nil
}

// Hold gives each copy a place in the folder, under its own name.
func (s Scratch) Hold(copies Copies) {
	for i, c := range copies {
		c.Dir = filepath.Join(s.Path, fmt.Sprint("copy", i+1), filepath.Base(c.Source))
		c.hide(s.Path)
	}
}

// Remove removes the folder, whatever a program left in it.
func (s Scratch) Remove() error { return safefs.RemoveAll(s.Path) }
